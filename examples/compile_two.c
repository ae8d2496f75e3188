// compile_two FILE FILE: compiles two kernels at once, and says what became of each.
//   cc examples/compile_two.c -ltt-opt -pthread -o compile_two
#include <pthread.h>
#include <stdio.h>
#include <tt-opt/compile.h>

enum { MAX_SOURCE_BYTES = 1 << 20 };

typedef struct Kernel {
  const char *path;
  char source[MAX_SOURCE_BYTES];
  size_t size;
  TtResult *result;
} Kernel;

static void show(const TtDiagnostic *diagnostic, void *data) {
  const Kernel *kernel = data;
  if (diagnostic->kind == TT_KIND_RESOURCES)
    printf("%s, line %d: needs %lld of %lld bytes of %s\n", kernel->path, diagnostic->line,
           (long long)diagnostic->needed, (long long)diagnostic->available, diagnostic->resource);
  else if (diagnostic->severity == TT_ERROR) fputs(diagnostic->text, stdout);
}

static void *compile(void *data) {
  Kernel *kernel = data;
  const char *flags[] = {"--target=sm_80", "--num-warps=4", NULL};
  kernel->result = tt_compile(&(TtRequest){.name = kernel->path,
                                           .source = kernel->source,
                                           .size = kernel->size,
                                           .flags = flags,
                                           .wanted = TT_PTX | TT_METADATA,
                                           .on_diagnostic = show,
                                           .data = kernel});
  return NULL;
}

int main(int argc, char **argv) {
  static Kernel kernels[2];
  pthread_t threads[2];
  for (int i = 0; i < 2; i++) {
    FILE *file = argc == 3 ? fopen(argv[i + 1], "rb") : NULL;
    if (!file) return fputs("usage: compile_two FILE FILE\n", stderr), 2;
    kernels[i].path = argv[i + 1];
    kernels[i].size = fread(kernels[i].source, 1, MAX_SOURCE_BYTES, file);
    fclose(file);
  }
  for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, compile, &kernels[i]);
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
  for (int i = 0; i < 2; i++) {
    size_t size = 0;
    if (tt_artifact(kernels[i].result, TT_PTX, &size))
      printf("%s: %zu bytes of PTX\n", kernels[i].path, size);
    else printf("%s: refused\n", kernels[i].path);
    tt_free_result(kernels[i].result);
  }
}
