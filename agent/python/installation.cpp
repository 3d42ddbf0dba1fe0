#include "agent/python/installation.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <optional>

#include "base/file.h"

namespace holdfast::python {
namespace {

constexpr const char* kOnedirPython = "/opt/saltstack/salt/bin/python3";

bool is_executable_file(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         access(path.c_str(), X_OK) == 0;
}

std::optional<std::string> find_program(std::string_view name, std::string_view search_path) {
  if (name.find('/') != std::string_view::npos) {
    if (is_executable_file(std::string(name))) return std::string(name);
    return std::nullopt;
  }
  for (const std::string_view directory : split(search_path, ":")) {
    std::string path = cat(directory, '/', name);
    if (directory.starts_with('/') && is_executable_file(path)) return path;
  }
  return std::nullopt;
}

std::string shebang_of(const std::string& script) {
  const UniqueFd file(open(script.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 512> start{};
  const ssize_t got = file ? read(file.get(), start.data(), start.size()) : -1;
  const std::string_view text(start.data(), got > 0 ? static_cast<size_t>(got) : 0);
  if (!text.starts_with("#!")) return "";
  return std::string(text.substr(2, text.find('\n') - 2));
}

std::optional<std::string> python_of(const std::string& script, std::string_view search_path) {
  const std::string shebang = shebang_of(script);
  for (const std::string_view word : split(shebang, " \t")) {
    if (word.substr(word.rfind('/') + 1).starts_with("python")) {
      return find_program(word, search_path);
    }
  }
  // A shell script starts it: the onedir package's lies above its Python, and pip's beside it.
  std::error_code error;
  const std::string home = std::filesystem::canonical(script, error).parent_path();
  if (error) return std::nullopt;
  if (auto python = find_program(home + "/bin/python3", "")) return python;
  if (path_exists(home + "/../pyvenv.cfg")) return find_program(home + "/python3", "");
  return std::nullopt;
}

Result<std::string> find_script(const std::string& configured) {
  if (!configured.empty()) return configured;
  const std::string program = program_directory();
  const std::string installed = parent_directory(program) + "/share/holdfast/worker";
  for (const std::string& directory : {program + "/worker", installed}) {
    std::string script = directory + "/salt_worker.py";
    if (path_exists(script)) return script;
  }
  return fail("holdfast's Python files are missing from ", installed, ": reinstall holdfast");
}

}  // namespace

Result<std::string> find_python(const std::string& configured, std::string_view search_path,
                                const std::string& onedir_python) {
  if (!configured.empty()) {
    if (const auto python = find_program(configured, search_path)) return *python;
    return fail(
        "Salt's Python is missing: ", configured,
        " is not an executable file. Install Salt, or set [worker] python in holdfast.toml");
  }
  if (const auto salt_call = find_program("salt-call", search_path)) {
    if (const auto python = python_of(*salt_call, search_path)) return *python;
  }
  if (is_executable_file(onedir_python)) return onedir_python;
  return fail("Salt's Python is missing: it is not that of a salt-call on PATH, nor ",
              onedir_python, ". Install Salt, or set [worker] python in holdfast.toml");
}

Result<Installation> find_installation(const Options& options) {
  if (!options.enabled) return fail("Salt's Python is turned off by [worker] python = false");
  const char* search_path = secure_getenv("PATH");
  auto python = find_python(options.python,
                            search_path != nullptr ? search_path : "/usr/local/bin:/usr/bin:/bin",
                            kOnedirPython);
  if (!python) return pass_on(python);
  auto script = find_script(options.script);
  if (!script) return pass_on(script);
  return Installation{std::move(*python), std::move(*script)};
}

}  // namespace holdfast::python
