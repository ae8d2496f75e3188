// ttg.memdesc_reinterpret shows a buffer's bytes, so in a module that has one, every buffer has a
// cell for each byte, laid out as its type says. A view then holds the address of each element's
// first byte, with the element's width above it. A cluster's blocks follow one another.
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/module.h"
#include "dialects/ttng/tensor_memory.h"
#include "exec/ref/cells.h"
#include "exec/ref/doubt.h"

static int width_of(const Tensor *view) { return 1 << (view->at[0] >> WIDTH_SHIFT); }

static Tensor *byte_addresses(Interpreter *in, const Tensor *view) {
  int width = width_of(view);
  Tensor *bytes = new_tensor(in, view->count * width);
  for (int64_t i = 0; i < bytes->count; i++)
    bytes->at[i] = (view->at[i / width] & low_mask(WIDTH_SHIFT)) + (uint64_t)(i % width);
  return bytes;
}

bool ref_write_bytes(Interpreter *in, const Tensor *view, const Tensor *values, Writing writing) {
  int width = width_of(view);
  Tensor *addresses = byte_addresses(in, view), *bytes = new_tensor(in, addresses->count);
  for (int64_t i = 0; i < bytes->count; i++) {
    bytes->at[i] = values->at[i / width] >> i % width * 8 & UINT8_MAX;
    set_doubt(in, bytes, i, doubt_at(values, i / width));
  }
  bool written = ref_write_cells(in, addresses, bytes, writing);
  release(in, addresses);
  release(in, bytes);
  return written;
}

Tensor *ref_read_bytes(Interpreter *in, const Tensor *view, Reader reader) {
  int width = width_of(view);
  Tensor *addresses = byte_addresses(in, view), *bytes = ref_read_cells(in, addresses, reader);
  Tensor *values = bytes ? filled_tensor(in, view->count, 0) : NULL;
  for (int64_t i = 0; values && i < bytes->count; i++) {
    values->at[i / width] |= bytes->at[i] << i % width * 8;
    set_doubt(in, values, i / width,
              doubt_of_either(doubt_at(values, i / width), doubt_at(bytes, i)));
  }
  release(in, addresses);
  release(in, bytes);
  return values;
}

// Where a memdesc's elements lie, from its first.
struct BytePlaces {
  SharedLayout layout;
  int64_t count, stage_bytes;
};

static const BytePlaces *places_of(Decoder *decoder, Type memdesc) {
  BytePlaces places = {buffer_layout(memdesc), ref_word_count(memdesc),
                       buffer_stage_bytes(memdesc)};
  return arena_copy(decoder->arena, &places, 1, sizeof places);
}

Tensor *ref_byte_view(Interpreter *in, const Tensor *source, const BytePlaces *places) {
  const SharedLayout *layout = &places->layout;
  const Allocation *allocation = ref_allocation_of(in, source);
  if (!allocation) return NULL;
  uint64_t start = source->at[0] & low_mask(WIDTH_SHIFT);
  int64_t skipped = (int64_t)(start & low_mask(MAX_TENSOR_BITS));
  Tensor *view = new_tensor(in, places->count);
  for (int64_t i = 0; i < view->count; i++) {
    int64_t offset = (i >> layout->offsets.count) * places->stage_bytes +
                     shared_past_gaps(layout, bases_apply(&layout->offsets, (uint32_t)i)) +
                     bases_apply(&layout->ranks, (uint32_t)i) * allocation->bytes;
    if (skipped + offset + layout->element_bytes > allocation->shape.size[0]) {
      fault_set(&in->worker->fault, FAULT_OUT_OF_BOUNDS,
                "out-of-bounds view: it reaches past the end of its shared-memory buffer");
      return NULL;
    }
    view->at[i] = (start + (uint64_t)offset) | (uint64_t)floor_log2((uint64_t)layout->element_bytes)
                                                   << WIDTH_SHIFT;
  }
  return view;
}

static bool reinterprets(Decoder *decoder, Op op) {
  if (!decoder->has_sought_reinterpret) {
    Ops ops = ops_under(decoder->arena, op_root(op));
    FOR_EACH (other, ops) decoder->reinterprets |= op_kind(*other) == OP_TTG_MEMDESC_REINTERPRET;
  }
  decoder->has_sought_reinterpret = true;
  return decoder->reinterprets;
}

void ref_plan_bytes(Decoder *decoder, Op alloc, Allocation *allocation) {
  int64_t cells = allocation->bytes * module_num_ctas(alloc);
  if (!reinterprets(decoder, alloc)) return;
  if (cells > 1 << MAX_TENSOR_BITS)
    fault_set(decoder->fault, FAULT_UNSUPPORTED,
              "the interpreter cannot reinterpret a buffer of over 16 MB");
  allocation->shape = (Shape){1, {cells}};
  allocation->places = places_of(decoder, result_type(alloc, 0));
}

static bool run_reinterpret(Interpreter *in, const Step *step) {
  Tensor *view = ref_byte_view(in, operand(in, step, 0), step->plan);
  return view && give(in, step, 0, view);
}

void ref_decode_reinterpret(Decoder *decoder, Step *step) {
  if (in_tensor_memory(result_type(step->op, 0))) {
    fault_set(decoder->fault, FAULT_UNSUPPORTED,
              "the interpreter cannot reinterpret a buffer in tensor memory");
    return;
  }
  step->plan = places_of(decoder, result_type(step->op, 0));
  step->run = run_reinterpret;
}
