#include "debug/worker/protocol.h"

static void carry_bytes(Wire *wire, void *bytes, size_t size) {
  if (!wire->unread) {
    text_append(&wire->written, bytes, size);
    return;
  }
  memcpy(bytes, wire->unread, size);
  wire->unread += size;
}

#define CARRY(wire, field) carry_bytes(wire, &(field), sizeof(field))

// Carries whether there are items, and makes room for those that are read.
static void *carry_pointer(Wire *wire, const void *items, size_t count, size_t size) {
  bool is_there = items != NULL;
  CARRY(wire, is_there);
  return is_there && wire->unread ? arena_alloc(wire->written.arena, count, size) : (void *)items;
}

#define CARRY_POINTER(wire, pointer, count)                                                        \
  ((pointer) = carry_pointer(wire, pointer, (size_t)(count), sizeof(__typeof__(*(pointer)))))

static void carry_string(Wire *wire, const char **string) {
  size_t length = *string ? strlen(*string) : 0;
  CARRY(wire, length);
  CARRY_POINTER(wire, *string, length + 1);
  if (*string) carry_bytes(wire, (char *)*string, length);
}

static void carry_strings(Wire *wire, Strings *strings) {
  CARRY(wire, strings->count);
  CARRY_POINTER(wire, strings->at, strings->count);
  FOR_EACH (string, *strings) carry_string(wire, string);
}

// The table of flags reaches every option.
static void carry_options(Wire *wire, CompileOptions *options) {
  CommandLine line = {wire->written.arena};
  compile_add_flags(&line, options);
  FOR_EACH (flag, line.flags) {
    if (flag->on) CARRY(wire, *flag->on);
    if (flag->count) CARRY(wire, *flag->count);
    if (flag->large) CARRY(wire, *flag->large);
    if (flag->string) carry_string(wire, flag->string);
    if (flag->strings) carry_strings(wire, flag->strings);
  }
}

static void carry_launch_file(Wire *wire, LaunchFile *file) {
  carry_string(wire, &file->path);
  CARRY(wire, file->grid);
  CARRY(wire, file->argument_count);
  CARRY_POINTER(wire, file->arguments, file->argument_count);
  for (int i = 0; i < file->argument_count; i++) {
    GivenArgument *given = &file->arguments[i];
    CARRY(wire, given->kind);
    carry_string(wire, &given->field);
    carry_string(wire, &given->text);
    CARRY(wire, given->offset);
    CARRY(wire, given->descriptor);
  }
}

static void carry_inputs(Wire *wire, InputRequest *inputs) {
  CARRY_POINTER(wire, inputs->file, 1);
  if (inputs->file) carry_launch_file(wire, (LaunchFile *)inputs->file);
  CARRY_POINTER(wire, inputs->grid, 3);
  if (inputs->grid) carry_bytes(wire, (uint32_t *)inputs->grid, 3 * sizeof *inputs->grid);
  carry_strings(wire, &inputs->settings);
  CARRY(wire, inputs->seed);
  CARRY(wire, inputs->values);
  CARRY(wire, inputs->is_varied);
  CARRY(wire, inputs->negated);
}

void carry_answer_request(Wire *wire, AnswerRequest *request, CompileOptions *options) {
  carry_options(wire, options);
  carry_string(wire, &request->text);
  carry_inputs(wire, &request->inputs);
  CARRY(wire, request->programs_race);
  CARRY(wire, request->step_limit);
}

void carry_trial(Wire *wire, Trial *trial) {
  CARRY(wire, trial->kind);
  carry_string(wire, &trial->text);
  CARRY(wire, trial->is_foreign);
  carry_string(wire, &trial->pass.flag);
  carry_string(wire, &trial->pass.options);
  carry_string(wire, &trial->pass.anchor);
  CARRY(wire, trial->pass.is_limited);
  CARRY(wire, trial->pass.rewrite_limit);
  carry_string(wire, &trial->before_lowering);
  CARRY(wire, trial->device);
  carry_string(wire, &trial->ptx_name);
  carry_string(wire, &trial->metadata);
  CARRY(wire, trial->strictness);
  carry_answer_request(wire, &trial->answer, &trial->options);
}

void carry_outcome(Wire *wire, Outcome *outcome) {
  Judgement *judgement = &outcome->judgement;
  carry_bytes(wire, judgement, offsetof(Judgement, wrong_buffers));
  carry_bytes(wire, judgement->wrong_buffers,
              (size_t)judgement->wrong_buffer_count * sizeof(WrongBuffer));
  carry_string(wire, &outcome->text);
  carry_string(wire, &outcome->metadata);
  CARRY(wire, outcome->stage);
  CARRY(wire, outcome->steps);
  CARRY(wire, outcome->bounds);
  CARRY(wire, outcome->is_users_launch);
  CARRY(wire, outcome->is_spent);
}
