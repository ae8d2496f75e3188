// Reads what a compiler, ours or Triton, says a launcher needs.
#include "exec/launch/files.h"

#include "exec/launch/json_fields.h"

static bool read_size(const Reader *reader, Field field, uint64_t *size) {
  int64_t value = 0;
  bool read = !field.value || field_integer(reader, field, 0, INT32_MAX, &value);
  *size = (uint64_t)value;
  return read;
}

static bool read_tensor_map(const Reader *reader, Field field, TensorMap *map) {
  Field box = field_member(reader, field, "block_size");
  int rank = field_length(box);
  int64_t element;
  int64_t swizzle;
  if (rank < 1 || rank > MAX_DESCRIPTOR_RANK)
    return field_expected(reader, box, "an array of 1 to 5 sizes");
  if (!field_integer(reader, field_member(reader, field, "elem_type"), 0, MAP_ELEMENT_COUNT - 1,
                     &element) ||
      !field_integer(reader, field_member(reader, field, "swizzle"), 0, MAP_SWIZZLE_128, &swizzle))
    return false;
  *map = (TensorMap){.rank = rank, .element = element, .swizzle = swizzle};
  for (int d = 0; d < rank; d++) {
    int64_t size;
    if (!field_integer(reader, field_item(reader, box, d), 1, UINT16_MAX, &size)) return false;
    map->box[rank - 1 - d] = (uint16_t)size;
  }
  return true;
}

static bool read_tensor_maps(const Reader *reader, Field field, KernelMetadata *metadata) {
  if (!field.value) return true;
  if (field_length(field) < 0) return field_expected(reader, field, "an array");
  TensorMap *maps = NEW(reader->arena, TensorMap, field_length(field));
  metadata->tensor_maps = maps;
  metadata->tensor_map_count = field_length(field);
  for (int i = 0; i < metadata->tensor_map_count; i++)
    if (!read_tensor_map(reader, field_item(reader, field, i), &maps[i])) return false;
  return true;
}

static bool read_kernel(const Reader *reader, Field root, KernelMetadata *metadata,
                        int *scratch_parameters) {
  Field name = field_member(reader, root, "name");
  Field global = field_member(reader, root, "global_scratch_size");
  Field profile = field_member(reader, root, "profile_scratch_size");
  // A compiler lists each scratch parameter that there is; a file written by hand need not.
  bool is_complete =
      field_member(reader, root, "target").present || field_member(reader, root, "hash").present;
  *scratch_parameters = is_complete ? global.present + profile.present : SCRATCH_PARAMETER_COUNT;
  metadata->is_tritons = field_member(reader, root, "triton_version").present &&
                         !field_member(reader, root, "tt_opt_target").present;
  if (name.value) metadata->name = field_string(reader, name, "the entry's name");
  return (!name.value || metadata->name) &&
         field_option(reader, root, "num_warps", false, &metadata->num_warps) &&
         field_option(reader, root, "num_ctas", true, &metadata->num_ctas) &&
         read_size(reader, field_member(reader, root, "shared"), &metadata->shared) &&
         read_tensor_maps(reader, field_member(reader, root, "tensordesc_meta"), metadata) &&
         read_size(reader, global, &metadata->global_scratch_size) &&
         read_size(reader, profile, &metadata->profile_scratch_size);
}

bool parse_metadata(Arena *arena, const char *name, const char *text, KernelMetadata *metadata,
                    int *scratch_parameters, Error *error) {
  Reader reader = {arena, name, text, error};
  *metadata = (KernelMetadata){.num_ctas = 1};
  Json *root = parse_json_object(&reader);
  bool read = root && read_kernel(&reader, (Field){root, "", true}, metadata, scratch_parameters);
  json_object_put(root);
  return read;
}

bool read_metadata(Arena *arena, const char *path, KernelMetadata *metadata,
                   int *scratch_parameters, Error *error) {
  const char *text = read_json_text(arena, path, error);
  return text && parse_metadata(arena, path, text, metadata, scratch_parameters, error);
}
