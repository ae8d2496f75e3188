// ttg.warp_specialize. A strand runs until it waits for a phase that has not ended. That wait fails
// as it would in a program of one strand, and the failure leaves a frame for each op around it, by
// which the strand later gets back there. It is a real deadlock once a whole round changes nothing.
#include "exec/ref/strands.h"

#include "exec/ref/doubt.h"

void ref_reset_strands(Interpreter *in) {
  for (int i = 0; i < in->strand_count; i++) {
    Strand *strand = &in->strands[i];
    Queue empty = {(uint64_t)i << STRAND_SHIFT, (uint64_t)i << STRAND_SHIFT};
    *strand = (Strand){i, .copy_signals = empty, .copy_groups = empty, .values = strand->values,
                       .wait = strand->wait};
    for (int reader = 0; reader < ASYNC_READER_COUNT; reader++) strand->readers[reader] = empty;
    strand->clock.of[i] = 1;
  }
  in->strand = in->strands;
  in->values = in->strand->values;
  in->paused.count = 0;
}

// Clocks

static void join_clocks(Clock *to, const Clock *from) {
  for (int i = 0; i < MAX_STRANDS; i++) {
    to->of[i] = MAX(to->of[i], from->of[i]);
    to->tensor_cores[i] = MAX(to->tensor_cores[i], from->tensor_cores[i]);
  }
}

static uint64_t *own_time(Strand *strand) { return &strand->clock.of[strand->index]; }

void ref_release(Interpreter *in, Clock *clock) {
  join_clocks(clock, &in->strand->clock);
  ++*own_time(in->strand);
}

void ref_acquire(Interpreter *in, const Clock *clock) {
  join_clocks(&in->strand->clock, clock);
  if (in->tracker && in->strand_count > 1) ref_track_barrier(in);
}

void ref_cover_tensor_cores(const Interpreter *in, Clock *clock) {
  clock->tensor_cores[in->strand->index] = in->strand->readers[READER_TENSOR_CORES].started;
}

const Touch *ref_touch(Interpreter *in, Touch *history, bool writes) {
  Strand *strand = in->strand;
  for (int i = 0; i <= (writes ? in->strand_count : 0); i++)
    if (history[i].time > strand->clock.of[history[i].strand]) return &history[i];
  history[writes ? 0 : 1 + strand->index] = (Touch){in->step, *own_time(strand), strand->index};
  return NULL;
}

static const char *strand_name(Arena *arena, int index) {
  return index ? arena_format(arena, "partition %d", index - 1) : "the default region";
}

const char *ref_touch_text(Arena *arena, const Touch *touch) {
  SourceLine source;
  const char *name = strand_name(arena, touch->strand);
  if (!loc_source_line(op_loc(touch->step->op), &source)) return name;
  return arena_format(arena, "%s (%s:%d)", name, source.file, source.line);
}

// Turns

static void switch_to(Interpreter *in, Strand *strand) {
  in->strand->paused = in->paused;
  in->strand = strand;
  in->paused = strand->paused;
  in->values = strand->values;
  const Queue *products = &strand->readers[READER_PRODUCT];
  in->has_unfinished_products = products->finished < products->started;
}

static const Body *body_of(const Step *fork, int index) {
  if (fork->kind == OP_NVWS_WARP_GROUP) return &fork->regions[index];
  return index ? &fork->regions[1].at[0].steps.at[0].regions[index - 1] : fork->regions;
}

static void start_strands(Interpreter *in, const Step *fork) {
  Clock start = {0};
  ref_release(in, &start);
  for (int i = (int)fork->immediate - 1; i >= 0; i--) {
    switch_to(in, &in->strands[i]);
    ref_acquire(in, &start);
    in->strand->is_running = true;
    Slots arguments = body_of(fork, i)->at[0].arguments;
    if (i && fork->kind == OP_NVWS_WARP_GROUP) arguments = fork->operands;
    for (int j = 0; j < arguments.count; j++)
      set_slot(in, arguments.at[j], retain(in->strands->values[fork->operands.at[j]]));
  }
}

// Runs the strand until it ends or must wait. False after any other fault.
static bool take_turn(Interpreter *in, const Step *fork, Strand *strand, Clock *end) {
  Fault *fault = &in->worker->fault;
  switch_to(in, strand);
  const Step *last = ref_run_body(in, body_of(fork, strand->index));
  if (last) {
    strand->is_running = false;
    ref_release(in, end);
    for (int i = 0; i < last->operands.count; i++) give(in, fork, i, retain(operand(in, last, i)));
    return true;
  }
  if (fault->kind != FAULT_DEADLOCK) return false;
  if (!strand->wait) strand->wait = NEW(in->arena, Fault, 1);
  *strand->wait = *fault;
  *fault = (Fault){0};
  return true;
}

// The first strand's own fault, and then where the others wait.
static bool report_deadlock(Interpreter *in) {
  Fault *fault = &in->worker->fault;
  Text text = {.arena = in->arena};
  for (const Strand *strand = in->strands; strand < in->strands + in->strand_count; strand++) {
    if (!strand->is_running) continue;
    if (!text.length) *fault = *strand->wait;
    text_format(&text, "%s%s waits at %s:%d", text.length ? "; " : "",
                strand_name(in->arena, strand->index), strand->wait->source.file,
                strand->wait->source.line);
  }
  return fault_set(fault, FAULT_DEADLOCK, "%s",
                   arena_format(in->arena, "%s; %s", fault->message, text_string(&text)));
}

static bool run_fork(Interpreter *in, const Step *step) {
  Clock end = {0};
  start_strands(in, step);
  for (bool any_waits = true; any_waits;) {
    bool any_moved = any_waits = false;
    for (Strand *strand = in->strands; strand < in->strands + step->immediate; strand++) {
      uint64_t before = *own_time(strand);
      if (strand->is_running && !take_turn(in, step, strand, &end)) return false;
      any_moved |= *own_time(strand) != before;
      any_waits |= strand->is_running;
    }
    if (!any_moved) return report_deadlock(in);
  }
  switch_to(in, in->strands);
  ref_acquire(in, &end);
  return true;
}

// The values from around an op that its regions use.
static Values captured_by(Arena *arena, Op op) {
  Ops inner = ops_under(arena, op);
  Map seen = {.arena = arena};
  Values captured = {0};
  FOR_EACH (user, inner)
    for (int i = 0; i < operand_count(*user); i++) {
      Value value = op_operand(*user, i);
      if (!value_is_defined_inside(value, op) && set_add(&seen, value.ptr))
        PUSH(arena, captured, value);
    }
  return captured;
}

void ref_decode_fork(Decoder *decoder, Step *step) {
  bool is_group = step->kind == OP_NVWS_WARP_GROUP;
  int strands = is_group ? region_count(step->op) : concurrent_region_count(step->op);
  if (!strands || strands > MAX_STRANDS) return;
  if (is_group) step->operands = ref_slots(decoder, captured_by(decoder->arena, step->op));
  decoder->partition_count = MAX(decoder->partition_count, strands - 1);
  step->immediate = strands;
  step->cost = 1;
  step->takes_unfinished = true;
  step->run = run_fork;
}
