#pragma once

#include "dialects/reader/tokens.h"

// The token that defines a value, a block, a function or an alias; null if none does.
const Token *find_definition(Span tokens, const Token *name);
// Whether both spell one name; `%x#1` is a use of `%x`.
bool is_same_name(const Token *a, const Token *b);
