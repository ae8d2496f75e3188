// Matches the arguments that were given with the kernel's parameters.
#include "exec/launch/binder.h"
#include "utils/platform.h"

#include <stdlib.h>

static bool has_suffix(const char *text, const char *suffix) {
  return strlen(text) >= strlen(suffix) && strcmp(strchr(text, 0) - strlen(suffix), suffix) == 0;
}

const char *parameter_name(const Binder *binder, int index) {
  const char *name = binder->signature->at[index].name;
  return name ? name : arena_format(binder->arena, "arg%d", index);
}

// -1 if there is none.
static int find_parameter(const Binder *binder, const char *key) {
  for (int i = 0; i < binder->signature->count; i++)
    if (strcmp(key, parameter_name(binder, i)) == 0) return i;
  const char *digits = strncmp(key, "arg", strlen("arg")) == 0 ? key + strlen("arg") : key;
  char *end;
  int64_t index = strtoll(digits, &end, 10);
  return end != digits && !*end && index >= 0 && index < binder->signature->count ? (int)index : -1;
}

static bool fail_unknown_parameter(const Binder *binder, const char *field) {
  error_set(binder->error, "%s: %s has no such parameter; it has %d", field,
            binder->signature->kernel, binder->signature->count);
  for (int i = 0; i < binder->signature->count; i++)
    error_set(binder->error, "%s%s %s", binder->error->message, i ? "," : ":",
              parameter_name(binder, i));
  return false;
}

static bool apply_setting(const Binder *binder, const char *setting, GivenArgument *by_parameter) {
  const char *field = arena_format(binder->arena, "--arg %s", setting);
  const char *equals = strchr(setting, '=');
  if (!equals) return fail(binder->error, "%s: expected NAME=VALUE", field);
  int index = find_parameter(binder, arena_string(binder->arena, setting, equals - setting));
  if (index < 0) return fail_unknown_parameter(binder, field);
  GivenArgument given = {.kind = GIVEN_NUMBER, .field = field, .text = equals + 1};
  DataType type;
  if (has_suffix(given.text, ".npy")) given.kind = GIVEN_FILE;
  if (strcmp(given.text, "zeros") == 0) given.kind = GIVEN_ZEROS;
  if (data_from_name(given.text, &type)) given.kind = GIVEN_TYPE;
  by_parameter[index] = given;
  return true;
}

int span_of(const Binder *binder, const GivenArgument *given) {
  int rank = given->descriptor.rank;
  return binder->descriptors_are_spread && rank > 0 ? 2 * rank + 2 + binder->has_rounding_flags : 1;
}

// Returns how many parameters the file's arguments cover.
static int place_arguments(const Binder *binder, bool with_echoes, GivenArgument *by_parameter) {
  const LaunchFile *file = binder->request->file;
  int filled = 0;
  memset(by_parameter, 0, (size_t)binder->signature->count * sizeof *by_parameter);
  for (int i = 0; i < file->argument_count; i++) {
    const GivenArgument *given = &file->arguments[i];
    if (filled < binder->signature->count) by_parameter[filled] = *given;
    filled += span_of(binder, given) + (with_echoes ? 0 : 2 * given->descriptor.rank);
  }
  return filled;
}

// Whether the parameters from `index` on are a base, a shape, strides and a padding.
static bool is_spread_descriptor(const Signature *signature, int index, int rank) {
  if (index + 2 * rank + 1 >= signature->count) return false;
  for (int i = 1; i <= 2 * rank + 1; i++) {
    const Parameter *next = &signature->at[index + i];
    if (next->kind != PARAMETER_SCALAR || (next->type == DATA_I64) != (i <= 2 * rank)) return false;
  }
  return true;
}

// A count alone would mislead where a descriptor stands for several parameters.
static bool explain_mismatch(const Binder *binder, int wanted_descriptors) {
  const LaunchFile *file = binder->request->file;
  const Signature *signature = binder->signature;
  int given_descriptors = 0;
  int echoes = 0;
  for (int i = 0; i < file->argument_count; i++) {
    int rank = file->arguments[i].descriptor.rank;
    bool is_first = rank > 0 && given_descriptors++ == 0;
    if (is_first && !wanted_descriptors && i < signature->count &&
        !is_spread_descriptor(signature, i, rank))
      return fail(binder->error, "%s.descriptor: %s is not a tensor descriptor",
                  file->arguments[i].field, parameter_name(binder, i));
    echoes += 2 * rank;
  }
  if (wanted_descriptors && given_descriptors != wanted_descriptors)
    return fail(binder->error,
                "%s: args: %s takes %d tensor descriptors, but %d entries have a \"descriptor\"",
                file->path, signature->kernel, wanted_descriptors, given_descriptors);
  int wanted = signature->count - (wanted_descriptors ? 0 : echoes + given_descriptors);
  const char *without =
      echoes && wanted > echoes
          ? arena_format(binder->arena, " (%d without each descriptor's shape and strides)",
                         wanted - echoes)
          : "";
  return fail(binder->error, "%s: args: %s takes %d arguments%s, but there are %d", file->path,
              signature->kernel, wanted, without, file->argument_count);
}

static bool has_flags_for_count(const Binder *binder, GivenArgument *by_parameter) {
  const Signature *signature = binder->signature;
  if (place_arguments(binder, true, by_parameter) != signature->count &&
      place_arguments(binder, false, by_parameter) != signature->count)
    return false;
  for (int i = 0; i < signature->count; i++) {
    if (!by_parameter[i].descriptor.rank) continue;
    DataType last = signature->at[i + span_of(binder, &by_parameter[i]) - 1].type;
    if (data_bytes(last) > 1) return false;
  }
  return true;
}

// The count shows whether descriptors are spread, and whether the file leaves out their echoes.
static bool place_file_arguments(Binder *binder, GivenArgument *by_parameter) {
  const Signature *signature = binder->signature;
  int descriptors = 0;
  FOR_EACH (parameter, *signature) descriptors += parameter->kind == PARAMETER_DESCRIPTOR;
  bool may_be_spread = descriptors == 0;
  for (int spread = 0; spread <= may_be_spread; spread++) {
    binder->descriptors_are_spread = spread;
    if (place_arguments(binder, true, by_parameter) == signature->count) return true;
    if (spread == may_be_spread && place_arguments(binder, false, by_parameter) == signature->count)
      return true;
  }
  binder->has_rounding_flags = may_be_spread;
  if (may_be_spread && has_flags_for_count(binder, by_parameter)) return true;
  return explain_mismatch(binder, descriptors);
}

bool place_given_arguments(Binder *binder, GivenArgument *by_parameter) {
  if (binder->request->file && !place_file_arguments(binder, by_parameter)) return false;
  FOR_EACH (setting, binder->request->settings)
    if (!apply_setting(binder, *setting, by_parameter)) return false;
  return true;
}

static const char *portable_setting(const Binder *binder, const char *setting) {
  const char *equals = strchr(setting, '=');
  int index = find_parameter(binder, arena_string(binder->arena, setting, equals - setting));
  const char *path = has_suffix(equals, ".npy") ? path_resolve(binder->arena, equals + 1) : NULL;
  return index < 0 ? setting
                   : arena_format(binder->arena, "%d=%s", index, path ? path : equals + 1);
}

InputRequest portable_request(Arena *arena, const InputRequest *request,
                              const Signature *signature) {
  InputRequest portable = *request;
  portable.settings = (Strings){0};
  FOR_EACH (setting, request->settings)
    PUSH(arena, portable.settings,
         portable_setting(&(Binder){arena, request, signature}, *setting));
  if (!request->file) return portable;
  LaunchFile *file = NEW(arena, LaunchFile, 1);
  *file = *request->file;
  file->path = path_resolve(arena, file->path);
  if (file->path) portable.file = file;
  return portable;
}
