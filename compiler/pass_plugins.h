// Loads the plugins that include/tt-opt/plugin.h describes.
#pragma once

#include "tools/common/flags.h"
#include "utils/error.h"

// Registers their passes for the rest of the process. Call it once, after register_tool_passes.
bool load_pass_plugins(Strings paths, Error *error);
