// Which of a kernel's inputs steer it, and so cannot be generated freely.
#pragma once

#include "exec/launch/signature.h"
#include "ir/ir.h"

void find_roles(Arena *arena, Op kernel, Signature *signature);
