// tt.gather and tt.histogram, which index a table in shared memory by run-time values. The table is
// a tensor in row-major order, or a stretch of it at a time if it is past the scratch budget. Each
// block of a cluster has all of it, and others may write that only once it has come to the op.
#include "codegen/lower/lowering.h"

#include "analysis/scratch.h"
#include "codegen/lower/transfer.h"
#include "utils/bits.h"

enum { ATOMIC_ADD = 1, ORDERING_MONOTONIC = 2 }; // As the llvm dialect numbers them.

typedef struct Table {
  SharedView view;
  uint32_t stretch, size; // In elements.
} Table;

static Table table_of(Emitter *e, Op op) {
  SharedLayout layout = {.element_bytes = stored_bytes(lookup_table_type(op))};
  uint32_t bytes = (uint32_t)scratch_bytes(op);
  for (uint32_t offset = (uint32_t)layout.element_bytes; offset < bytes; offset *= 2)
    bases_push(&layout.offsets, offset);
  return (Table){allocated_view(e, op, 0, &layout), bytes / (uint32_t)layout.element_bytes,
                 (uint32_t)element_count(lookup_table_type(op))};
}

static Round stretch_at(const Table *table, uint32_t first) {
  return (Round){table->size - table->stretch, first};
}

static Value emit_entry_address(Emitter *e, const Table *table, Value index) {
  Value entry = emit_resize(e, emit_mask(e, index, table->stretch - 1), e->i32, false);
  return emit_offset(e, table->view.base, entry, table->view.layout.element_bytes);
}

// The source element that a register of the result asks for. An index out of range is undefined;
// it wraps, so as to stay inside the table.
static Value emit_gathered_element(Lowering *l, Op op, int reg) {
  Emitter *e = l->e;
  const Layout *source = lowered_layout(l, lookup_table_type(op));
  const Layout *result = lowered_layout(l, result_type(op, 0));
  Value element = emit_i32(e, 0);
  for (int dim = 0; dim < source->rank; dim++) {
    Value coordinate = emit_coordinate(e, result, reg, dim);
    if (dim == tt_gather_axis(op))
      coordinate =
          emit_mask(e, emit_resize(e, lowered_at(l, tt_gather_indices(op), reg), e->i32, false),
                    low_mask(source->dim_bits[dim]));
    element = emit_add(e, element, emit_shift(e, coordinate, layout_dim_shift(source, dim)));
  }
  return element;
}

void lower_gather(Lowering *l, Op op) {
  Emitter *e = l->e;
  Table table = table_of(e, op);
  Type element = lowered_type(l, lookup_table_type(op));
  Type stored = int_type(e->b.context, packed_bits(element));
  Values result = values_new(l->arena, lowered(l, tt_gather_indices(op)).count);
  for (uint32_t first = 0; first < table.size; first += table.stretch) {
    Round round = stretch_at(&table, first);
    if (first || e->cluster_blocks > 1) emit_barrier(e);
    store_round(e, &table.view, lowered_layout(l, lookup_table_type(op)),
                lowered(l, tt_gather_src(op)), round);
    emit_barrier(e);
    for (int reg = 0; reg < result.count; reg++) {
      Value index = emit_gathered_element(l, op, reg);
      Value load = emit_value(
          e, (Instruction){LLVM_LOAD, TYPES(stored), VALUES(emit_entry_address(e, &table, index))});
      Value found = emit_bitcast(e, load, element);
      result.at[reg] = first ? emit_select(e, emit_bits_equal(e, index, round.mask, first), found,
                                           result.at[reg])
                             : found;
    }
  }
  set_lowered(l, op_result(op, 0), result);
}

// Values are unsigned. Those outside the bins, and masked ones, add nothing.
static void count_values(Lowering *l, Op op, const Table *table, uint32_t first) {
  Emitter *e = l->e;
  Value source = tt_histogram_src(op), mask = tt_histogram_mask(op);
  Type count = lowered_type(l, lookup_table_type(op));
  NamedAttrs attrs = ATTRS({"bin_op", attr_int(e->i64, ATOMIC_ADD)},
                           {"ordering", attr_int(e->i64, ORDERING_MONOTONIC)});
  Block join = emit_if(e, emit_is_owner(e, lowered_layout(l, type_of(source))), (Values){0});
  for (int reg = 0; reg < lowered(l, source).count; reg++) {
    Value bin = lowered_at(l, source, reg);
    if (number_bits(type_of(bin)) < 32) bin = emit_resize(e, bin, e->i32, false);
    Value counts = emit_bits_equal(e, bin, ~(uint64_t)(table->stretch - 1), first);
    if (exists(mask)) counts = emit_and(e, counts, lowered_at(l, mask, reg));
    Values copies = emit_shared_copies(e, emit_entry_address(e, table, bin));
    Value added = emit_resize(e, counts, count, false);
    FOR_EACH (copy, copies)
      emit(e, (Instruction){LLVM_ATOMICRMW, TYPES(count), VALUES(*copy, added), attrs});
  }
  emit_end_if(e, join, (Values){0});
}

void lower_histogram(Lowering *l, Op op) {
  Emitter *e = l->e;
  Table table = table_of(e, op);
  const Layout *layout = lowered_layout(l, lookup_table_type(op));
  Type count = lowered_type(l, lookup_table_type(op));
  Values zeros = values_new(l->arena, layout_register_count(layout));
  Values counts = values_new(l->arena, zeros.count);
  FOR_EACH (zero, zeros) *zero = emit_zero(e, count);
  for (uint32_t first = 0; first < table.size; first += table.stretch) {
    if (first || e->cluster_blocks > 1) emit_barrier(e);
    store_round(e, &table.view, layout, zeros, stretch_at(&table, first));
    emit_barrier(e);
    count_values(l, op, &table, first);
    emit_barrier(e);
    load_round(e, &table.view, layout, count, counts, stretch_at(&table, first));
  }
  set_lowered(l, op_result(op, 0), counts);
}
