// The worker's loop. Diagnostics and rewrites are sent as they happen, so a crash loses none.
#include "compiler/bridge.h"
#include "compiler/pass_plugins.h"
#include "debug/worker/client.h"
#include "debug/worker/work.h"
#include "exec/cuda/cuda.h"
#include "utils/platform.h"

// Finding an answer takes several runs' time, and many trials share one.
typedef struct {
  Arena arena;
  Text request; // As it was carried.
  Answer *answer;
} KeptAnswer;

void send_packet(FILE *replies, PacketKind kind, const void *bytes, size_t size) {
  fwrite(&(PacketHeader){kind, size}, sizeof(PacketHeader), 1, replies);
  fwrite(bytes, 1, size, replies);
  fflush(replies);
}

static void send_diagnostic(const TtDiagnostic *diagnostic, void *data) {
  const Work *work = data;
  work->outcome->is_spent |= diagnostic->kind == TT_KIND_BACKEND;
  if (diagnostic->severity != TT_WARNING)
    send_packet(work->replies, PACKET_OUTPUT, diagnostic->text, strlen(diagnostic->text));
}

static void drop_answer(KeptAnswer *kept) {
  answer_free(kept->answer);
  arena_free(&kept->arena);
  *kept = (KeptAnswer){0};
}

static const Answer *answer_for(Arena *arena, Trial *trial, KeptAnswer *kept) {
  Wire wire = {{.arena = arena}};
  carry_answer_request(&wire, &trial->answer, &trial->options);
  Text wanted = wire.written;
  if (kept->request.at && wanted.length == kept->request.length &&
      !memcmp(wanted.at, kept->request.at, wanted.length))
    return kept->answer;
  drop_answer(kept);
  kept->request.arena = &kept->arena;
  text_append(&kept->request, wanted.at, wanted.length);
  AnswerRequest own = {0};
  CompileOptions options = {0};
  carry_answer_request(&(Wire){{.arena = &kept->arena}, wanted.at}, &own, &options);
  kept->answer = answer_find(&kept->arena, &own, &options);
  return kept->answer;
}

static void do_trial(const Work *work, Trial *trial, KeptAnswer *kept) {
  Judgement *judgement = &work->outcome->judgement;
  Error error;
  if (!load_pass_plugins(trial->options.plugins, &error)) {
    judgement_set(judgement, VERDICT_SKIPPED, "%s", error.message);
    return;
  }
  switch (trial->kind) {
  case TRIAL_READ: read_module(work); break;
  case TRIAL_PASS: run_pass(work); break;
  case TRIAL_LOWER: lower_module(work); break;
  case TRIAL_ANSWER: describe_answer(work, answer_for(work->arena, trial, kept)); break;
  case TRIAL_RUN: run_and_compare(work, answer_for(work->arena, trial, kept)); break;
  case TRIAL_FIND_GPU:
    if (cuda_available(&judgement->fault)) judgement->verdict = VERDICT_GOOD;
    break;
  }
}

static bool serve_one(Arena *arena, FILE *replies, KeptAnswer *kept) {
  PacketHeader header;
  if (fread(&header, sizeof header, 1, stdin) != 1 || header.kind != PACKET_TRIAL) return false;
  char *bytes = NEW(arena, char, header.size);
  if (fread(bytes, header.size, 1, stdin) != 1) return false;
  Trial trial = {0};
  Work work = {arena, &trial, NEW(arena, Outcome, 1), replies};
  carry_trial(&(Wire){{.arena = arena}, bytes}, &trial);
  trial.options.on_diagnostic = send_diagnostic;
  trial.options.handler_data = &work;
  do_trial(&work, &trial, kept);
  Wire reply = {{.arena = arena}};
  carry_outcome(&reply, work.outcome);
  fflush(stdout); // What a plugin has printed belongs to this trial.
  send_packet(replies, PACKET_OUTCOME, reply.written.at, reply.written.length);
  return true;
}

bool serve_trials(void) {
  FILE *replies = become_worker();
  if (!replies) return false;
  register_tool_passes(NULL);
  KeptAnswer kept = {0};
  for (bool is_open = true; is_open;) {
    Arena arena = {0};
    is_open = serve_one(&arena, replies, &kept);
    arena_free(&arena);
  }
  drop_answer(&kept);
  return fclose(replies) == 0;
}
