// The external functions that the driver gives every kernel: vprintf and __assertfail.
#include "exec/sim/access.h"

#include "utils/text.h"

// A width or a precision has at most this many digits, which bounds what one call can print.
enum { MAX_FIELD_DIGITS = 4, MAX_STRING_BYTES = 1 << 20 };

// One lane's call.
typedef struct {
  Step *step;
  unsigned lane;
  Arena arena;
  uint64_t next_value; // the address of what printf takes next
  int values;          // taken so far
} Caller;

static uint8_t *bytes_of(const Caller *caller, int variable) {
  const SimModule *module = module_of(caller->step);
  return caller->step->warp->local + caller->lane * module->local_bytes +
         module->variables.at[variable].address;
}

static uint64_t argument(const Caller *caller, const Call *call, int index) {
  int variable = call->arguments.at[index];
  return load_bits(bytes_of(caller, variable),
                   (int)module_of(caller->step)->variables.at[variable].size);
}

static bool read_value(Caller *caller, uint64_t address, uint32_t size, uint64_t *bits) {
  Request request = {SPACE_GENERIC, USE_READ, size, size, NULL};
  const uint8_t *bytes = sim_reach(caller->step, &request, caller->lane, address);
  *bits = bytes ? load_bits(bytes, (int)size) : 0;
  return bytes != NULL;
}

// Null after a fault.
static const char *read_string(Caller *caller, uint64_t address) {
  if (address == 0) return "(null)";
  Text text = {.arena = &caller->arena};
  for (uint64_t byte = 0; text.length < MAX_STRING_BYTES; address++) {
    if (!read_value(caller, address, 1, &byte)) return NULL;
    if (byte == 0) break;
    text_append(&text, &(char){(char)byte}, 1);
  }
  return text_string(&text);
}

// Each value is aligned to its size.
static bool take_value(Caller *caller, uint32_t size, uint64_t *bits) {
  uint64_t address = (caller->next_value + size - 1) & ~(uint64_t)(size - 1);
  caller->next_value = address + size;
  caller->values++;
  return read_value(caller, address, size, bits);
}

typedef struct {
  int style_length; // of the percent sign, flags, width and precision
  int integer_bits;
  char letter; // 0 if the directive is malformed
  const char *end;
} Directive;

static const char *skip_field(const char *at) {
  size_t digits = strspn(at, "0123456789");
  return at + MIN(digits, MAX_FIELD_DIGITS);
}

static Directive read_directive(const char *start) {
  const char *at = skip_field(start + 1 + strspn(start + 1, "#0- +"));
  if (*at == '.') at = skip_field(at + 1);
  Directive directive = {.style_length = (int)(at - start), .integer_bits = 32};
  size_t shorts = strspn(at, "h"), longs = strspn(at, "l");
  if (shorts) directive.integer_bits = shorts == 1 ? 16 : 8;
  if (longs) directive.integer_bits = 64;
  at += shorts + longs;
  if (*at && strchr("diouxXcpseEfFgGaA%", *at)) directive.letter = *at++;
  directive.end = at;
  return directive;
}

static bool format_value(Caller *caller, const char *start, Directive directive, Text *text) {
  char letter = directive.letter;
  bool is_integer = strchr("diouxX", letter) != NULL;
  bool is_word = letter == 'c' || (is_integer && directive.integer_bits < 64);
  uint64_t bits;
  if (!take_value(caller, is_word ? 4 : 8, &bits)) return false;
  const char *format = arena_format(&caller->arena, "%.*s%s%c", directive.style_length, start,
                                    is_integer ? "ll" : "", letter);
  const PtxType integer = {strchr("di", letter) ? KIND_SIGNED : KIND_UNSIGNED,
                           directive.integer_bits, 1, 0};
  const char *string = letter == 's' ? read_string(caller, bits) : "";
  if (!string) return false;
  if (is_integer) text_format(text, format, (unsigned long long)extend(&integer, bits));
  else if (letter == 'c') text_format(text, format, (int)bits);
  else if (letter == 'p') text_format(text, "0x%llx", (unsigned long long)bits);
  else if (letter == 's') text_format(text, format, string);
  else text_format(text, format, f64_from_bits(bits));
  return true;
}

static bool format_all(Caller *caller, const char *format, Text *text) {
  for (;;) {
    size_t plain = strcspn(format, "%");
    text_append(text, format, plain);
    format += plain;
    if (!*format) return true;
    Directive directive = read_directive(format);
    if (directive.letter == '%') text_append(text, "%", 1);
    else if (!directive.letter) text_append(text, format, (size_t)(directive.end - format));
    else if (!format_value(caller, format, directive, text)) return false;
    format = directive.end;
  }
}

// int vprintf(const char *format, const void *values) returns how many values it took.
static bool call_vprintf(Step *step, const Call *call, int lane) {
  Caller caller = {.step = step, .lane = (unsigned)lane};
  caller.next_value = argument(&caller, call, 1);
  Text text = {.arena = &caller.arena};
  const char *format = read_string(&caller, argument(&caller, call, 0));
  bool formatted = format && format_all(&caller, format, &text);
  if (formatted) worker_print(step->program->worker, text_string(&text), text.length);
  FOR_EACH (result, call->results)
    store_bits(bytes_of(&caller, *result), sizeof(int32_t), (uint64_t)caller.values);
  arena_free(&caller.arena);
  return formatted;
}

// __assertfail(message, file, line, function, character size)
static bool call_assertfail(Step *step, const Call *call, int lane) {
  Caller caller = {.step = step, .lane = (unsigned)lane};
  const char *message = read_string(&caller, argument(&caller, call, 0));
  const char *file = message ? read_string(&caller, argument(&caller, call, 1)) : NULL;
  int line = (int)argument(&caller, call, 2);
  if (file) {
    fault_set(fault_of(step), FAULT_ASSERT, "assertion failed in thread %d: %s",
              thread_of(step, caller.lane), message);
    if (line > 0) fault_place(&fault_of(step)->source, file, line, 0); // unless there is a .loc
  }
  arena_free(&caller.arena);
  return false;
}

// Whether each variable has the size that its digit gives.
static bool have_sizes(const SimModule *module, Indices variables, const char *sizes) {
  if ((size_t)variables.count != strlen(sizes)) return false;
  FOR_EACH (variable, variables)
    if (module->variables.at[*variable].size != (uint64_t)(*sizes++ - '0')) return false;
  return true;
}

LibraryCall *ptx_library_function(const SimModule *module, const Function *declaration) {
  static const struct {
    const char *name, *results, *parameters;
    LibraryCall *run;
  } functions[] = {
      {"vprintf", "4", "88", call_vprintf},
      {"__assertfail", "", "88488", call_assertfail},
      {"__assertfail", "", "88484", call_assertfail},
  };
  for (int i = 0; i < COUNT_OF(functions); i++)
    if (strcmp(declaration->kernel.name, functions[i].name) == 0 &&
        have_sizes(module, declaration->results, functions[i].results) &&
        have_sizes(module, declaration->parameters, functions[i].parameters))
      return functions[i].run;
  return NULL;
}
