// Checked bindings for Node-API addons: a function's signature is its check. See docs/addon-api.md.
#pragma once

#include "napi/bind.h"
#include "napi/bytes.h"
#include "napi/classes.h"
#include "napi/env.h"
#include "napi/object.h"
