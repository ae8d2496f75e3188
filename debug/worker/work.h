// The trials, as the worker does them.
#pragma once

#include "debug/worker/protocol.h"

typedef struct Work {
  Arena *arena; // Lasts for the trial.
  const Trial *trial;
  Outcome *outcome;
  FILE *replies;
} Work;

void send_packet(FILE *replies, PacketKind kind, const void *bytes, size_t size);

// Compiling (compiling.c)

// The trial's module, for the caller to close. Null after giving a verdict.
Compilation *open_module(const Work *work, const char *text);
void read_module(const Work *work);
void run_pass(const Work *work);
void lower_module(const Work *work);

// Running (running.c)

void describe_answer(const Work *work, const Answer *answer);
void run_and_compare(const Work *work, const Answer *answer);
