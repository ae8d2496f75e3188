// The part of --convert-to-gpu that a later rewrite needs if it makes tensors without layouts.
#pragma once

#include "gpu/layout.h"
#include "ir/ir.h"

// Gives a layout to each tensor of these ops that has none, with conversions where those disagree.
void give_default_layouts(Arena *arena, Ops ops, Team team);
