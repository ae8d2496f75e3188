// Loads the plugins that include/tt-opt/plugin.h describes.
#pragma once

#include "utils/error.h"
#include "utils/words.h"

// Registers their passes for the rest of the process, after register_tool_passes. A plugin that is
// loaded already is passed over.
bool load_pass_plugins(Strings paths, Error *error);
