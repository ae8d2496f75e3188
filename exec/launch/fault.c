// The wording of faults, shared by every device.
#include "exec/launch/fault.h"

#include "utils/platform.h"

#include <inttypes.h>
#include <stdarg.h>

bool fault_set(Fault *fault, FaultKind kind, const char *format, ...) {
  char message[FAULT_TEXT_BYTES]; // the arguments may quote the old one
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  memcpy(fault->message, message, sizeof message);
  fault->kind = kind;
  return false;
}

static const char *describe_address(Arena *arena, const Memory *memory, uint64_t address) {
  const Buffer *buffer = memory_buffer_near(memory, address);
  if (!buffer) return arena_format(arena, "0x%" PRIx64 " (in no buffer)", address);
  const char *size =
      buffer->growth ? "is generated" : arena_format(arena, "has %" PRIu64 " bytes", buffer->size);
  return arena_format(arena, "0x%" PRIx64 " (byte %" PRId64 " of %s, which %s)", address,
                      (int64_t)(address - buffer->address), buffer->name, size);
}

bool fault_out_of_bounds(Fault *fault, const Memory *memory, const char *what, uint64_t address,
                         uint64_t size) {
  Arena arena = {0};
  fault_set(fault, FAULT_OUT_OF_BOUNDS, "out-of-bounds %s of %" PRIu64 " byte%s at address %s",
            what, size, size == 1 ? "" : "s", describe_address(&arena, memory, address));
  arena_free(&arena);
  const Buffer *buffer = memory_buffer_near(memory, address);
  if (!buffer || !buffer->growth) return false;
  return fault_set(
      fault, FAULT_OUT_OF_BOUNDS,
      "%s; such a buffer grows to 1 GiB within 32 GiB either way, or 16 MiB under ulimit -v",
      fault->message);
}

bool fault_misaligned(Fault *fault, const Memory *memory, const char *what, uint64_t address,
                      uint64_t alignment) {
  Arena arena = {0};
  fault_set(fault, FAULT_MISALIGNED, "misaligned %s: address %s is not a multiple of %" PRIu64,
            what, describe_address(&arena, memory, address), alignment);
  arena_free(&arena);
  return false;
}

bool fault_step_limit(Fault *fault, uint64_t limit) {
  return fault_set(fault, FAULT_STEP_LIMIT,
                   "still running at the step limit of %" PRIu64 " (raise it with --max-steps)",
                   limit);
}

void fault_place(FaultPlace *place, const char *file, int line, int column) {
  snprintf(place->file, sizeof place->file, "%s", file ? file : "");
  place->line = line;
  place->column = column;
}

static void append_place(const FaultPlace *place, Text *text) {
  if (!place->file[0]) return;
  text_format(text, "%s:", place->file);
  if (place->line > 0) text_format(text, "%d:", place->line);
  if (place->line > 0 && place->column > 0) text_format(text, "%d:", place->column);
  text_format(text, " ");
}

static void quote_line(const FaultPlace *place, Text *text) {
  Arena arena = {0};
  FileData file;
  Error ignored;
  if (place->line > 0 && path_is_file(place->file) &&
      read_file(&arena, place->file, &file, &ignored)) {
    const char *line = file.at;
    for (int i = 1; line && i < place->line; i++) {
      line = strchr(line, '\n');
      if (line) line++;
    }
    if (line && *line) text_format(text, "%.*s\n", (int)strcspn(line, "\r\n"), line);
  }
  arena_free(&arena);
}

void fault_describe(const Fault *fault, Text *text) {
  const FaultPlace *place = fault->source.file[0] ? &fault->source : &fault->code;
  append_place(place, text);
  text_format(text, "error: %s", fault->message);
  if (fault->in_program)
    text_format(text, ", in program (%" PRIu32 ", %" PRIu32 ", %" PRIu32 ")", fault->program[0],
                fault->program[1], fault->program[2]);
  text_format(text, "\n");
  quote_line(place, text);
  if (place == &fault->code || !fault->code.file[0]) return;
  append_place(&fault->code, text);
  text_format(text, "note: while running this\n");
  quote_line(&fault->code, text);
}

void fault_print(const Fault *fault, FILE *stream) {
  Arena arena = {0};
  Text text = {.arena = &arena};
  fault_describe(fault, &text);
  fputs(text.at, stream);
  arena_free(&arena);
}
