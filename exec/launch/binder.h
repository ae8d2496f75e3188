// What the two halves of bind_inputs() share.
#pragma once

#include "exec/launch/inputs.h"

typedef struct {
  Arena *arena;
  const InputRequest *request;
  const Signature *signature;
  Memory *memory;
  Inputs *inputs;
  Error *error;
  bool descriptors_are_spread; // over several parameters each, as the compiler leaves them
  bool has_rounding_flags;     // see Launch
} Binder;

// Gives each parameter the argument that the launch file or a setting has for it, if any.
bool place_given_arguments(Binder *binder, GivenArgument *by_parameter);

const char *parameter_name(const Binder *binder, int index);
// How many parameters an argument fills.
int span_of(const Binder *binder, const GivenArgument *given);
