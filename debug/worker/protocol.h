// What a search and its worker say to each other. Both are one program, so plain data goes as it
// is. A packet is a PacketHeader and then `size` bytes. The search sends a trial, and the worker
// answers with any number of rewrites and outputs, and then the outcome.
#pragma once

#include "compiler/options.h"
#include "debug/answer.h"
#include "utils/text.h"

typedef enum TrialKind {
  TRIAL_READ,     // Parse and verify the text.
  TRIAL_PASS,     // Run the pass on it.
  TRIAL_LOWER,    // Make PTX and metadata of it, with no optimization.
  TRIAL_ANSWER,   // Only find the answer.
  TRIAL_RUN,      // Run the text on the device, and compare with the answer.
  TRIAL_FIND_GPU, // See whether there is one.
} TrialKind;

typedef struct Trial {
  TrialKind kind;
  const char *text; // A module; PTX for a run on sim or cuda.
  CompileOptions options;
  bool is_foreign; // Triton made the module, so we may fail to read it.
  PassEntry pass;
  const char *before_lowering; // For Triton's LLVM dialect, the TTGIR that it was made of.
  Device device;
  const char *ptx_name, *metadata;
  Strictness strictness;
  AnswerRequest answer; // The worker keeps its answer for as long as this stays the same.
} Trial;

enum { MAX_BOUNDS = 64 };

typedef struct Outcome {
  Judgement judgement;
  const char *text, *metadata; // What a pass or a lowering made; of an answer, tt-run's flags.
  Stage stage;
  uint64_t steps;       // That the answer's longest program took.
  uint64_t bounds;      // Of an answer: a bit for each parameter of ROLE_BOUND, up to MAX_BOUNDS.
  bool is_users_launch; // Of an answer: programs ran, on paths that the user's inputs alone chose.
  bool is_spent;        // The worker's state cannot be trusted with another trial.
  Rewrite last_rewrite; // Filled by the search, so that a crash does not lose it.
} Outcome;

typedef enum PacketKind { PACKET_TRIAL, PACKET_REWRITE, PACKET_OUTPUT, PACKET_OUTCOME } PacketKind;

typedef struct PacketHeader {
  uint64_t kind, size;
} PacketHeader;

// One function both writes and reads each type, so that the two cannot disagree.
typedef struct Wire {
  Text written;       // Its arena also holds what is read.
  const char *unread; // Null when writing.
} Wire;

void carry_trial(Wire *wire, Trial *trial);
void carry_outcome(Wire *wire, Outcome *outcome);
void carry_answer_request(Wire *wire, AnswerRequest *request, CompileOptions *options);
