#include "agent/cli/commands.h"

int main(int argc, char** argv) {
  return holdfast::cli::dispatch(holdfast::cli::commands(), argc, argv);
}
