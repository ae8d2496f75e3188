// Loads, stores and atomics through tensors of pointers. Elements go in row-major order.
#include "exec/ref/doubt.h"
#include "exec/ref/elementwise.h"

#include <math.h>

static uint8_t *refuse(Interpreter *in, const char *what, uint64_t address, uint64_t bytes) {
  Worker *worker = in->worker;
  if (address % bytes != 0)
    fault_misaligned(&worker->fault, worker->memory.memory, what, address, bytes);
  else fault_out_of_bounds(&worker->fault, worker->memory.memory, what, address, bytes);
  return NULL;
}

static inline uint8_t *reach(Interpreter *in, const char *what, uint64_t address, int bytes,
                             Access access) {
  uint64_t size = (uint64_t)bytes;
  uint8_t *host =
      address & (size - 1) ? NULL : memory_access(&in->worker->memory, address, size, access);
  return host ? host : refuse(in, what, address, size);
}

static inline bool is_active(const Transfer *transfer, int64_t i) {
  return !transfer->mask || transfer->mask->at[i];
}

// How many elements from `first` on are active and adjacent. They are checked together.
static inline int64_t run_length(const Transfer *transfer, int64_t first, int bytes) {
  const uint64_t *addresses = transfer->addresses->at;
  int64_t end = first + 1;
  while (end < transfer->addresses->count &&
         addresses[end] == addresses[end - 1] + (uint64_t)bytes && is_active(transfer, end))
    end++;
  return end - first;
}

// Gives the host's copy of a run, which it shortens to one element if the whole is not accessible.
static inline __attribute__((always_inline)) uint8_t *reach_run(Interpreter *in,
                                                                const Transfer *transfer,
                                                                int64_t first, int bytes,
                                                                Access access, int64_t *length) {
  uint64_t address = transfer->addresses->at[first];
  *length = run_length(transfer, first, bytes);
  uint8_t *host =
      address & (uint64_t)(bytes - 1)
          ? NULL
          : memory_access(&in->worker->memory, address, (uint64_t)(*length * bytes), access);
  if (host) return host;
  *length = 1;
  return reach(in, access == ACCESS_READ ? "load" : "store", address, bytes, access);
}

Tensor *ref_load(Interpreter *in, const Transfer *transfer, const Tensor *other) {
  int bytes = data_bytes(transfer->type);
  Tensor *result = new_tensor(in, transfer->addresses->count);
  for (int64_t i = 0, length = 1; i < result->count; i += length, length = 1) {
    if (!is_active(transfer, i)) {
      result->at[i] = other ? other->at[i] : 0;
      continue;
    }
    const uint8_t *host = reach_run(in, transfer, i, bytes, ACCESS_READ, &length);
    if (!host) return NULL;
    result->at[i] = load_bits(host, bytes); // the whole run, in a transposed tile
    for (int64_t j = 1; j < length; j++) result->at[i + j] = load_bits(host + j * bytes, bytes);
  }
  for (int64_t i = 0; transfer->type == DATA_I1 && i < result->count; i++)
    result->at[i] = result->at[i] != 0;
  if (in->tracker) ref_track_load(in, transfer, other, result);
  return result;
}

bool ref_store(Interpreter *in, const Transfer *transfer, const Tensor *values) {
  if (in->tracker) ref_track_store(in, transfer, values);
  int bytes = data_bytes(transfer->type);
  for (int64_t i = 0, length = 1; i < values->count; i += length, length = 1) {
    if (!is_active(transfer, i)) continue;
    uint8_t *host = reach_run(in, transfer, i, bytes, ACCESS_WRITE, &length);
    if (!host) return false;
    for (int64_t j = 0; j < length; j++) store_bits(host + j * bytes, bytes, values->at[i + j]);
  }
  return true;
}

// Atomics

static uint64_t updated_float(DataType type, Update update, uint64_t old, uint64_t value) {
  double a = data_to_double(type, old);
  double b = data_to_double(type, value);
  double result = a + b;
  if (update != UPDATE_ADD) result = update == UPDATE_MIN ? fmin(a, b) : fmax(a, b);
  uint64_t bits;
  ref_encode_floats(type, &result, &bits, 1);
  return bits;
}

static uint64_t updated(DataType type, Update update, uint64_t old, uint64_t value) {
  if (data_is_float(type) && (update == UPDATE_ADD || update == UPDATE_MIN || update == UPDATE_MAX))
    return updated_float(type, update, old, value);
  bool is_less = sign_extend(old, data_width(type)) < sign_extend(value, data_width(type));
  switch (update) {
  case UPDATE_ADD: return (old + value) & low_mask(data_width(type));
  case UPDATE_AND: return old & value;
  case UPDATE_OR: return old | value;
  case UPDATE_XOR: return old ^ value;
  case UPDATE_MIN: return is_less ? old : value;
  case UPDATE_MAX: return is_less ? value : old;
  case UPDATE_MIN_UNSIGNED: return MIN(old, value);
  case UPDATE_MAX_UNSIGNED: return MAX(old, value);
  case UPDATE_INCREMENT: return old >= value ? 0 : old + 1;
  case UPDATE_DECREMENT: return old == 0 || old > value ? value : old - 1;
  default: return value;
  }
}

Tensor *ref_update(Interpreter *in, const Transfer *transfer, Update update, const Tensor *values,
                   const Tensor *expected) {
  int bytes = data_bytes(transfer->type);
  bool changed = false;
  Tensor *olds = filled_tensor(in, values->count, 0);
  for (int64_t i = 0; i < values->count; i++) {
    if (!is_active(transfer, i)) continue;
    uint8_t *host = reach(in, "atomic", transfer->addresses->at[i], bytes, ACCESS_WRITE);
    if (!host) return NULL;
    uint64_t old = load_bits(host, bytes);
    olds->at[i] = transfer->type == DATA_I1 ? old != 0 : old;
    if (expected && olds->at[i] != expected->at[i]) continue;
    store_bits(host, bytes, updated(transfer->type, update, olds->at[i], values->at[i]));
    changed |= load_bits(host, bytes) != old;
  }
  if (in->tracker) ref_track_update(in, transfer, update, values, expected, olds);
  return changed || worker_poll(in->worker) ? olds : NULL;
}

// The ops. Each has its operands in this order, and its element type as its immediate.

enum { ADDRESSES, MASK, VALUE, EXPECTED };

static Transfer transfer_of(const Interpreter *in, const Step *step) {
  return (Transfer){(DataType)step->immediate, operand(in, step, ADDRESSES),
                    operand(in, step, MASK)};
}

static bool run_load(Interpreter *in, const Step *step) {
  Transfer transfer = transfer_of(in, step);
  Tensor *result = ref_load(in, &transfer, operand(in, step, VALUE));
  return result && give(in, step, 0, result);
}

static bool run_volatile_load(Interpreter *in, const Step *step) {
  return run_load(in, step) && worker_poll(in->worker);
}

static bool run_store(Interpreter *in, const Step *step) {
  Transfer transfer = transfer_of(in, step);
  return ref_store(in, &transfer, operand(in, step, VALUE));
}

static bool run_atomic(Interpreter *in, const Step *step) {
  Transfer transfer = transfer_of(in, step);
  Tensor *olds = ref_update(in, &transfer, *(const Update *)step->plan, operand(in, step, VALUE),
                            operand(in, step, EXPECTED));
  return olds && give(in, step, 0, olds);
}

static const Update UPDATES[] = {
    [ATOMIC_RMW_AND] = UPDATE_AND,           [ATOMIC_RMW_OR] = UPDATE_OR,
    [ATOMIC_RMW_XOR] = UPDATE_XOR,           [ATOMIC_RMW_ADD] = UPDATE_ADD,
    [ATOMIC_RMW_FADD] = UPDATE_ADD,          [ATOMIC_RMW_MAX] = UPDATE_MAX,
    [ATOMIC_RMW_MIN] = UPDATE_MIN,           [ATOMIC_RMW_UMAX] = UPDATE_MAX_UNSIGNED,
    [ATOMIC_RMW_UMIN] = UPDATE_MIN_UNSIGNED, [ATOMIC_RMW_EXCH] = UPDATE_EXCHANGE,
};

void ref_decode_global(Decoder *decoder, Step *step) {
  Op op = step->op;
  Value operands[] = {op_operand(op, 0), NO_VALUE, NO_VALUE, NO_VALUE};
  if (!type_holds_pointers(type_of(operands[ADDRESSES]))) return;
  switch (step->kind) {
  case OP_TT_LOAD:
    operands[MASK] = tt_load_mask(op);
    operands[VALUE] = tt_load_other(op);
    step->run = tt_load_is_volatile(op) ? run_volatile_load : run_load;
    break;
  case OP_TT_STORE:
    operands[MASK] = tt_store_mask(op);
    operands[VALUE] = tt_store_value(op);
    step->run = run_store;
    break;
  case OP_TT_ATOMIC_RMW:
    operands[MASK] = tt_atomic_rmw_mask(op);
    operands[VALUE] = tt_atomic_rmw_val(op);
    step->plan = &UPDATES[tt_atomic_rmw_atomic_rmw_op(op)];
    step->run = run_atomic;
    break;
  case OP_TT_ATOMIC_CAS:
    operands[VALUE] = tt_atomic_cas_val(op);
    operands[EXPECTED] = tt_atomic_cas_cmp(op);
    step->plan = &UPDATES[ATOMIC_RMW_EXCH];
    step->run = run_atomic;
    break;
  default: return;
  }
  decoder->communicates |= step->run == run_atomic || step->run == run_volatile_load;
  step->immediate = data_type_of(pointee_type(type_of(operands[ADDRESSES])));
  step->operands = ref_slots(decoder, (Values){operands, COUNT_OF(operands), 0});
}
