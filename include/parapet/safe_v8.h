// Checked bindings for addons written against V8 or NAN. See docs/addon-api.md.
#pragma once

#include "v8/with.h"
