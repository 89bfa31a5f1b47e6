// Checked bindings for addons written against V8 or NAN. See docs/addon-api.md.
#pragma once

#include "v8/borrow.h"
#include "v8/operations.h"
#include "v8/with.h"
#include "v8/wrap.h"
