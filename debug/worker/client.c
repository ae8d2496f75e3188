#include "debug/worker/client.h"

#include "utils/platform.h"

struct WorkerProcess {
  const char *const *argv;
  Arena life; // Of one process.
  Child *child;
};

WorkerProcess *worker_process_create(Arena *arena, const char *const *argv) {
  return arena_copy(arena, &(WorkerProcess){argv}, 1, sizeof(WorkerProcess));
}

static bool start(WorkerProcess *worker, Error *error) {
  if (worker->child) return true;
  const char *program = own_program(&worker->life);
  if (!program) return fail(error, "cannot find this program's own file, to start a worker");
  worker->child = child_start(&worker->life, program, worker->argv, error);
  return worker->child != NULL;
}

static void forget(WorkerProcess *worker) {
  worker->child = NULL;
  arena_free(&worker->life);
}

void worker_process_stop(WorkerProcess *worker) {
  enum { SECONDS_TO_END = 10 };
  if (worker->child)
    child_finish(worker->child, deadline_after(SECONDS_TO_END), &(ProcessResult){0});
  forget(worker);
}

static void send_trial(Child *child, Arena *arena, Trial *trial) {
  Wire wire = {{.arena = arena}};
  carry_trial(&wire, trial);
  child_send(child, &(PacketHeader){PACKET_TRIAL, wire.written.length}, sizeof(PacketHeader));
  child_send(child, wire.written.at, wire.written.length);
}

// False if the worker ends, or the time does, before the outcome.
static bool receive(Child *child, Arena *arena, double deadline, Outcome *outcome, Text *output) {
  for (PacketHeader header; child_receive(child, &header, sizeof header, deadline);) {
    char *bytes = header.kind == PACKET_REWRITE ? (char *)&outcome->last_rewrite
                                                : NEW(output->arena, char, header.size);
    if (!child_receive(child, bytes, header.size, deadline)) return false;
    if (header.kind == PACKET_OUTPUT) text_append(output, bytes, header.size);
    if (header.kind != PACKET_OUTCOME) continue;
    carry_outcome(&(Wire){{.arena = arena}, bytes}, outcome);
    return true;
  }
  return false;
}

static void judge_end(WorkerProcess *worker, double deadline, double seconds, const char *what,
                      Judgement *judgement, Text *output) {
  ProcessResult result;
  child_finish(worker->child, deadline, &result);
  text_append(output, result.err.at, result.err.size);
  judgement->status = result.status;
  if (result.timed_out)
    judgement_set(judgement, VERDICT_HANG, "%s is still running after %g s", what, seconds);
  else
    judgement_set(judgement, VERDICT_CRASH, "%s ended with %s", what,
                  process_status_text(output->arena, result.status));
  forget(worker);
}

Outcome *worker_process_try(WorkerProcess *worker, Arena *arena, Trial trial, double seconds,
                            const char *what, Error *error) {
  if (!start(worker, error)) return NULL;
  Arena scratch = {0};
  Outcome *outcome = NEW(arena, Outcome, 1);
  Text output = {.arena = &scratch};
  double deadline = deadline_after(seconds);
  send_trial(worker->child, &scratch, &trial);
  bool is_answered = receive(worker->child, arena, deadline, outcome, &output);
  FileData printed = child_take_errors(worker->child, &scratch);
  text_append(&output, printed.at, printed.size);
  if (!is_answered) judge_end(worker, deadline, seconds, what, &outcome->judgement, &output);
  if (outcome->is_spent) worker_process_stop(worker);
  snprintf(outcome->judgement.output, OUTPUT_BYTES, "%s", text_string(&output));
  arena_free(&scratch);
  return outcome;
}
