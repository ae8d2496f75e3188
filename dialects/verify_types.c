// Checks the type of every value in a function, each distinct type once.
#include "dialects/nvws/types.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/module.h"
#include "dialects/ttng/tensor_memory.h"
#include "dialects/verify.h"
#include "ir/rewrite.h"
#include "utils/bits.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>

enum { MAX_DESCRIPTOR_RANK = 5 };

typedef struct Checker {
  Arena *arena;
  Map checked;
  bool for_support; // The second level, which is stricter and sees more values.
  Team team;
  int warp_size;
  Type first_tensor;
  // What is being checked, for messages.
  Type type;
  Loc loc;
} Checker;

static bool type_error(const Checker *c, const char *problem) {
  return loc_error(c->loc, "%s %s", type_string(c->arena, c->type), problem);
}

static bool is_number(Type type) {
  if (is_tensor(type) || scalar_of(type) == SCALAR_OTHER) return false;
  return is_float(type) || mlirIntegerTypeIsSignless(type);
}

static bool check_element(const Checker *c, Type element) {
  if (!c->for_support) return true;
  while (is_pointer(element)) element = pointer_pointee(element);
  return is_number(element) ||
         type_error(c, "is not supported: the number types are i1, i8, i16, i32, i64, f8E4M3FN, "
                       "f8E5M2, f16, bf16, f32 and f64");
}

static bool check_size(const Checker *c, const Shape *shape) {
  return shape_elements(shape) <= 1 << MAX_TENSOR_BITS ||
         type_error(c, "has more than 2^24 elements");
}

// The first `stage_dims` dimensions may have any positive extent.
static bool check_shape(const Checker *c, const Shape *shape, int rank, int stage_dims) {
  if ((rank < 1 && c->for_support) || rank > MAX_RANK)
    return type_error(c, "must have from 1 to 24 dimensions");
  for (int dim = 0; dim < rank; dim++)
    if (dim < stage_dims ? shape->size[dim] < 1 : !is_power_of_two(shape->size[dim]))
      return type_error(c, "has an extent that is not a power of two");
  return check_size(c, shape);
}
_Static_assert(MAX_RANK == 24 && MAX_TENSOR_BITS == 24, "the messages above name the limits");

static bool check_block(const Checker *c, Type block) {
  Shape shape = shape_of(block);
  return check_shape(c, &shape, rank_of(block), 0) && check_element(c, element_type(block));
}

static bool check_encoding_supported(const Checker *c, Attr encoding) {
  const char *problem = c->for_support ? encoding_support_problem(encoding) : NULL;
  return !problem || loc_error(c->loc, "%s", problem);
}

static bool check_tensor(Checker *c, Type tensor) {
  if (!check_block(c, tensor)) return false;
  if (!exists(c->first_tensor)) c->first_tensor = tensor;
  Attr encoding = encoding_of(tensor);
  if (c->for_support && exists(encoding) != exists(encoding_of(c->first_tensor)))
    return type_error(c, "is unlike the tensors before it: either all have a layout or none has");
  return !exists(encoding) ||
         (check_encoding_supported(c, encoding) &&
          tensor_encoding_check(encoding, rank_of(tensor), c->team, c->warp_size, c->loc));
}

static bool check_descriptor(const Checker *c, Type descriptor) {
  Type block = tensordesc_signless_block(descriptor);
  if (!check_block(c, block) || !check_encoding_supported(c, encoding_of(block))) return false;
  if (rank_of(block) <= MAX_DESCRIPTOR_RANK && is_number(element_type(block))) return true;
  return type_error(c, "must describe numbers in at most 5 dimensions");
}

static bool check_memdesc(const Checker *c, Type type) {
  MemDesc buffer = memdesc_of(type);
  int rank = memdesc_storage(type).rank, whole_rank = memdesc_storage(type).alloc_rank;
  bool is_shared = !in_tensor_memory(type) && !tmem_layout_of(type).contents;
  if (is_shared && !(shared_encoding_check(buffer.encoding, rank, c->loc) &&
                     check_encoding_supported(c, buffer.encoding)))
    return false;
  // Triton lets the first extent be any, whether or not it counts stages.
  int layout_rank = c->for_support ? encoding_rank(buffer.encoding) : rank - 1;
  if (!check_shape(c, &buffer.shape, rank, rank - layout_rank) ||
      !check_shape(c, &buffer.alloc_shape, whole_rank, whole_rank - layout_rank) ||
      !check_element(c, buffer.element))
    return false;
  if (is_shared && encoding_kind(buffer.space) != ENCODING_SHARED_MEMORY)
    return type_error(c, "must be in #ttg.shared_memory");
  bool fits = whole_rank >= rank;
  for (int dim = 0; fits && dim < rank; dim++)
    fits = buffer.shape.size[dim] <= buffer.alloc_shape.size[whole_rank - rank + dim];
  if (!fits) return type_error(c, "is larger than the buffer that it is a part of");
  const char *problem = is_shared ? NULL : tmem_buffer_problem(type);
  if (!is_shared) return !problem || type_error(c, problem);
  Shape stage = buffer_stage_shape(type);
  bool is_padded = encoding_kind(buffer.encoding) == ENCODING_PADDED_SHARED;
  return !(c->for_support || is_padded) || places_every_element(buffer.encoding, &stage) ||
         type_error(c, "has a layout whose bases do not give each element one place");
}

static bool check_type(Checker *c, Type type, Loc loc) {
  if (!exists(type) || !set_add(&c->checked, type.ptr)) return true;
  c->type = type;
  c->loc = loc;
  if (is_channel(type)) return true;
  if (is_tensor(type)) return check_tensor(c, type);
  if (is_memdesc(type)) return check_memdesc(c, type);
  for (int i = 0; i < aref_buffer_count(type); i++)
    if (!check_type(c, aref_buffer(type, i), loc)) return false;
  if (!c->for_support || aref_buffer_count(type)) return true;
  if (type_is_block_pointer(type)) return check_block(c, pointer_pointee(type));
  if (is_tensordesc(type)) return check_descriptor(c, type);
  return is_token(type) || mlirTypeIsAIndex(type) || check_element(c, type);
}

// The verifier limits only the size of a tensor, until one of our ops uses or gives it.
static bool check_declared(Checker *c, Type type, Loc loc) {
  if (c->for_support || !is_tensor(type)) return check_type(c, type, loc);
  Shape shape = shape_of(type);
  c->type = type;
  c->loc = loc;
  return check_size(c, &shape);
}

static bool check_types(Checker *c, Types types, Loc loc) {
  FOR_EACH (type, types)
    if (!check_declared(c, *type, loc)) return false;
  return true;
}

// The types that come into the root from outside.
static bool check_boundary(Checker *c, Op root) {
  if (op_kind(root) != OP_TT_FUNC)
    return check_types(c, types_of(c->arena, op_operands(c->arena, root)), op_loc(root));
  Type signature = mlirTypeAttrGetValue(tt_func_function_type(root));
  return check_types(c, function_inputs(c->arena, signature), op_loc(root)) &&
         check_types(c, function_results(c->arena, signature), op_loc(root));
}

static bool check_op(Checker *c, Op op);

static bool check_region(Checker *c, Op op, int index) {
  FOR_BLOCKS (block, op_region(op, index)) {
    if (!check_types(c, types_of(c->arena, block_arguments(c->arena, block)), op_loc(op)))
      return false;
    FOR_OPS (inner, block)
      if (!check_op(c, inner)) return false;
  }
  return true;
}

static bool check_op(Checker *c, Op op) {
  bool is_own = !c->for_support && is_own_op(op);
  for (int i = 0; is_own && i < operand_count(op); i++)
    if (!check_type(c, operand_type(op, i), op_loc(op))) return false;
  for (int i = 0; i < result_count(op); i++)
    if (!(is_own ? check_type : check_declared)(c, result_type(op, i), op_loc(op))) return false;
  bool has_own_warps = region_count(op) && op_kind(op) == OP_TTG_WARP_SPECIALIZE_PARTITIONS;
  for (int i = 0; i < region_count(op); i++) {
    Checker partition = {c->arena, {.arena = c->arena}, c->for_support, .warp_size = c->warp_size};
    if (has_own_warps) partition.team = (Team){partition_num_warps(op, i), c->team.blocks};
    if (!check_region(has_own_warps ? &partition : c, op, i)) return false;
  }
  return true;
}

bool check_type_supported(Type type, Loc loc) {
  if (!check_type_compilable(type, loc)) return false;
  Arena arena = {0};
  bool ok =
      check_type(&(Checker){&arena, {.arena = &arena}, true, .warp_size = WARP_SIZE}, type, loc);
  arena_free(&arena);
  return ok;
}

bool verify_memdesc(Type memdesc, Loc loc) {
  Arena arena = {0};
  bool ok = check_memdesc(&(Checker){&arena, .type = memdesc, .loc = loc}, memdesc);
  arena_free(&arena);
  return ok;
}

static bool check_types_under(Op root, bool for_support) {
  Arena arena = {0};
  Checker checker = {
      &arena, {.arena = &arena}, for_support, module_team(root), module_warp_size(root)};
  bool ok = check_boundary(&checker, root) && check_op(&checker, root);
  arena_free(&arena);
  return ok;
}

bool verify_types_under(Op root) { return check_types_under(root, false); }
bool check_types_supported(Op root) { return check_types_under(root, true); }
