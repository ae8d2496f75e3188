// The tools' entry points. Each returns the exit status.
#pragma once

int tt_opt_main(int argc, char **argv);
int tt_compile_main(int argc, char **argv);
int tt_run_main(int argc, char **argv);
int tt_bisect_main(int argc, char **argv);
int tt_reduce_main(int argc, char **argv);
int tt_layout_main(int argc, char **argv);
int tt_lsp_main(int argc, char **argv);
