// Each marked line must be reported with that severity and rule, and no other line may be.
#include <assert.h>
#include <node_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ARGUMENTS     \
  size_t argc = 3;    \
  napi_value argv[3]; \
  napi_get_cb_info(env, info, &argc, argv, NULL, NULL)

#define CALL(call)                         \
  do {                                     \
    napi_status status = (call);           \
    if (status != napi_ok) {               \
      napi_throw_error(env, NULL, "call"); \
      return NULL;                         \
    }                                      \
  } while (0)

static napi_value Assert(napi_env env, napi_callback_info info) {
  ARGUMENTS;
  double number;
  napi_status status = napi_get_value_double(env, argv[0], &number);
  assert(status == napi_ok);  // error: hard-check
  napi_value result;
  status = napi_create_double(env, number, &result);
  assert(status == napi_ok);
  return result;
}

static napi_value AssertAfterTypeof(napi_env env, napi_callback_info info) {
  ARGUMENTS;
  napi_valuetype type;
  napi_typeof(env, argv[0], &type);
  if (type != napi_number) return NULL;
  double number;
  napi_status status = napi_get_value_double(env, argv[0], &number);
  assert(status == napi_ok);
  return NULL;
}

static napi_value Empty(napi_env env, napi_callback_info info) {
  ARGUMENTS;
  napi_value name;
  if (napi_get_named_property(env, argv[0], "name", &name) != napi_ok) puts("no name");
  napi_valuetype type;
  napi_typeof(env, name, &type);  // error: empty-result-use
  return NULL;
}

static napi_value Throw(napi_env env, napi_callback_info info) {
  ARGUMENTS;
  if (argc < 1) napi_throw_type_error(env, NULL, "one argument");  // error: throw-without-return
  srand(1);
  return NULL;
}

static napi_value ThrowThenCleanUp(napi_env env, napi_callback_info info) {
  ARGUMENTS;
  size_t length;
  CALL(napi_get_value_string_utf8(env, argv[0], NULL, 0, &length));
  char* text = malloc(length + 1);
  if (napi_get_value_string_utf8(env, argv[0], text, length + 1, NULL) != napi_ok) {
    napi_throw_error(env, NULL, "string");
    goto done;
  }
  text[length] = 0;
  puts(text);
done:
  free(text);
  return NULL;
}

static napi_value Status(napi_env env, napi_callback_info info) {
  ARGUMENTS;
  char name[16];
  napi_get_value_string_utf8(env, argv[0], name, sizeof(name), NULL);  // error: ignored-status
  int32_t level = 6;
  napi_get_value_int32(env, argv[1], &level);  // warning: ignored-status
  printf("%s %d", name, level);
  return NULL;
}

static napi_value Cast(napi_env env, napi_callback_info info) {
  ARGUMENTS;
  napi_typedarray_type type;
  size_t length;
  void* data;
  CALL(napi_get_typedarray_info(env, argv[0], &type, &length, &data, NULL, NULL));
  double* numbers = (double*)data;  // error: unchecked-cast
  for (size_t i = 0; i < length; i++) numbers[i] = 0;
  return NULL;
}

static napi_value CastTested(napi_env env, napi_callback_info info) {
  ARGUMENTS;
  napi_typedarray_type type;
  size_t length;
  void* data;
  CALL(napi_get_typedarray_info(env, argv[0], &type, &length, &data, NULL, NULL));
  if (type != napi_float64_array) return NULL;
  double* numbers = (double*)data;
  for (size_t i = 0; i < length; i++) numbers[i] = 0;
  return NULL;
}

static napi_value Bytes(napi_env env, napi_callback_info info) {
  ARGUMENTS;
  void* data;
  size_t length;
  napi_get_buffer_info(env, argv[0], &data, &length);  // error: unchecked-buffer
  memset(data, 0, length);
  return NULL;
}

static bool GetBytes(napi_env env, napi_value value, char** data, size_t* length) {
  bool is_buffer = false;
  napi_is_buffer(env, value, &is_buffer);
  if (!is_buffer) {
    napi_throw_type_error(env, NULL, "buffer");
    return false;
  }
  napi_get_buffer_info(env, value, (void**)data, length);
  return true;
}

static napi_value Unwrap(napi_env env, napi_callback_info info) {
  ARGUMENTS;
  int* counter;
  CALL(napi_unwrap(env, argv[0], (void**)&counter));  // error: unchecked-unwrap
  ++*counter;
  return NULL;
}

static napi_value UnwrapTagged(napi_env env, napi_callback_info info) {
  static const napi_type_tag tag = {1, 2};
  ARGUMENTS;
  bool matches;
  CALL(napi_check_object_type_tag(env, argv[0], &tag, &matches));
  if (!matches) return NULL;
  int* counter;
  CALL(napi_unwrap(env, argv[0], (void**)&counter));
  ++*counter;
  return NULL;
}

static napi_value Convert(napi_env env, napi_callback_info info) {
  ARGUMENTS;
  napi_value text;
  napi_valuetype type;
  CALL(napi_typeof(env, argv[0], &type));
  switch (type) {
    case napi_number:
      CALL(napi_coerce_to_string(env, argv[0], &text));
      return text;
    case napi_object:
      CALL(napi_coerce_to_string(env, argv[0], &text));  // error: implicit-upcall
      return text;
    default:
      return NULL;
  }
}

static napi_value Across(napi_env env, napi_callback_info info) {
  ARGUMENTS;
  char* data;
  size_t length;
  if (!GetBytes(env, argv[0], &data, &length)) return NULL;
  memset(data, 0, length);
  CALL(napi_call_function(env, argv[0], argv[1], 0, NULL, NULL));
  memset(data, 1, length);  // error: pointer-across-upcall
  if (!GetBytes(env, argv[0], &data, &length)) return NULL;
  memset(data, 2, length);
  return NULL;
}

typedef struct {
  napi_async_work work;
  napi_ref owner;
  void* data;
  size_t length;
} Job;

static napi_value Escape(napi_env env, napi_callback_info info) {
  ARGUMENTS;
  Job* job = calloc(1, sizeof(Job));
  CALL(napi_get_buffer_info(env, argv[0], &job->data, NULL));  // error: pointer-escapes-to-async
  napi_queue_async_work(env, job->work);
  return NULL;
}

static napi_value EscapeHeld(napi_env env, napi_callback_info info) {
  ARGUMENTS;
  Job* job = calloc(1, sizeof(Job));
  CALL(napi_get_buffer_info(env, argv[0], &job->data, &job->length));
  napi_create_reference(env, argv[0], 1, &job->owner);
  napi_queue_async_work(env, job->work);
  return NULL;
}

static napi_value Length(napi_env env, napi_callback_info info) {
  ARGUMENTS;
  char* data;
  size_t length;
  uint32_t count;
  if (!GetBytes(env, argv[0], &data, &length)) return NULL;
  CALL(napi_get_value_uint32(env, argv[1], &count));
  for (uint32_t i = 0; i < count; i++) data[i] = 0;  // error: unchecked-length
  return NULL;
}

static napi_value Short(napi_env env, napi_callback_info info) {
  ARGUMENTS;
  char key[32];
  char* data;
  size_t length;
  if (!GetBytes(env, argv[0], &data, &length)) return NULL;
  memcpy(key, data, sizeof(key));  // error: unchecked-length
  return NULL;
}

static napi_value LengthTested(napi_env env, napi_callback_info info) {
  ARGUMENTS;
  char* data;
  size_t length;
  uint32_t offset, count;
  if (!GetBytes(env, argv[0], &data, &length)) return NULL;
  CALL(napi_get_value_uint32(env, argv[1], &offset));
  CALL(napi_get_value_uint32(env, argv[2], &count));
  if (offset > length || count > length - offset) return NULL;
  memset(data + offset, 0, count);
  return NULL;
}

NAPI_MODULE_INIT() {
  napi_property_descriptor methods[] = {
      {"assert", NULL, Assert, NULL, NULL, NULL, napi_default, NULL},
      {"bytes", NULL, Bytes, NULL, NULL, NULL, napi_default, NULL},
  };
  napi_define_properties(env, exports, 2, methods);
  return exports;
}
