// An owner for one SQLite connection.
//
// The first failure sticks: later statements do nothing and queries find no rows, until
// clear_failure(). So a transaction reads as straight-line code and is judged once, at its end.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>

#include "base/pieces.h"

struct sqlite3;
struct sqlite3_blob;
struct sqlite3_stmt;

namespace holdfast::spool {

struct Failure {
  enum class Kind : std::uint8_t {
    kUnavailable,  // Full, failing or locked: worth trying again.
    kDamaged,
    kNewerFormat,
  };

  Kind kind = Kind::kUnavailable;
  std::string message;
};

class Database {
 public:
  struct Blob {
    std::string_view bytes;
  };
  using Parameter = std::variant<std::int64_t, std::optional<std::int64_t>, std::string_view, Blob>;
  using Parameters = std::initializer_list<Parameter>;

  // Valid only inside the visitor that is given it.
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    [[nodiscard]] std::int64_t integer(int column) const;
    [[nodiscard]] std::optional<std::int64_t> nullable(int column) const;
    [[nodiscard]] std::string_view bytes(int column) const;
    [[nodiscard]] std::string text(int column) const { return std::string(bytes(column)); }

   private:
    sqlite3_stmt* statement_;
  };
  // Returns whether it wants the next row.
  using Visitor = std::function<bool(const Row&)>;

  // An empty `vfs` is the system's. Closing writes nothing until checkpoint_on_close(true).
  Database(const std::string& path, const std::string& vfs);
  ~Database();
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;

  // Statements are compiled once and found again by the address of `sql`: pass a constant.
  void run(const char* sql, Parameters parameters = {});
  void query(const char* sql, Parameters parameters, const Visitor& visit);
  [[nodiscard]] std::int64_t integer(const char* sql, Parameters parameters = {});
  // One value, without SQLite holding a copy of it. It is written over a zeroblob() of its size,
  // which costs no memory as the last column of a row.
  struct Cell {
    const char* table = nullptr;
    const char* column = nullptr;
    std::int64_t row = 0;
  };
  void write(const Cell& cell, Source bytes);
  [[nodiscard]] std::string read(const Cell& cell);
  // Several statements, compiled anew each time, as pragmas need to be.
  void script(const std::string& sql);
  // Works in spite of a failure, and leaves it standing.
  void rollback();
  void checkpoint_on_close(bool enabled);
  void drop_cached_pages();

  [[nodiscard]] std::int64_t total_changes() const;
  [[nodiscard]] const std::optional<Failure>& failure() const { return failure_; }
  void fail(Failure failure);
  void clear_failure() { failure_.reset(); }

 private:
  bool check(int code);
  sqlite3_blob* open(const Cell& cell, bool to_write);
  sqlite3_stmt* prepare(const char* sql);

  sqlite3* connection_ = nullptr;
  std::unordered_map<const char*, sqlite3_stmt*> statements_;
  std::optional<Failure> failure_;
};

}  // namespace holdfast::spool
