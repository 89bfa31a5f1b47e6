// Runs look-ups on threads of their own. In libuv's pool two slow ones would delay all the others.
#pragma once

#include <functional>

namespace parapet::pool {

// Runs `lookup` at once, on an idle thread or a new one; the caller bounds how many are in progress. False
// if the system refuses a thread and there is none that could take it later.
bool StartLookup(double id, std::function<void()> lookup);

// Ends the wait that the look-up is in. The resolver may then try the next server, so repeat it.
void HurryLookup(double id);

}  // namespace parapet::pool
