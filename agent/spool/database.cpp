#include "agent/spool/database.h"

#include <sqlite3.h>

#include <system_error>
#include <utility>

namespace holdfast::spool {
namespace {

// SQLite takes a null pointer for NULL, and an empty view may hold one.
const char* never_null(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

struct Binder {
  sqlite3_stmt* statement;
  int index;

  int operator()(std::int64_t number) const { return sqlite3_bind_int64(statement, index, number); }
  int operator()(std::optional<std::int64_t> number) const {
    return number ? (*this)(*number) : sqlite3_bind_null(statement, index);
  }
  int operator()(std::string_view text) const {
    return sqlite3_bind_text64(statement, index, never_null(text), text.size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }
  int operator()(Database::Blob blob) const {
    return sqlite3_bind_blob64(statement, index, never_null(blob.bytes), blob.bytes.size(),
                               SQLITE_STATIC);
  }
};

}  // namespace

std::int64_t Database::Row::integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::optional<std::int64_t> Database::Row::nullable(int column) const {
  if (sqlite3_column_type(statement_, column) == SQLITE_NULL) return std::nullopt;
  return integer(column);
}

std::string_view Database::Row::bytes(int column) const {
  const void* data = sqlite3_column_blob(statement_, column);
  if (data == nullptr) return {};
  return {static_cast<const char*>(data),
          static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

Database::Database(const std::string& path, const std::string& vfs) {
  constexpr int kFlags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
  if (check(sqlite3_open_v2(path.c_str(), &connection_, kFlags,
                            vfs.empty() ? nullptr : vfs.c_str()))) {
    checkpoint_on_close(false);
    // That pool of 48 KiB speeds up preparing, which is done once for each statement.
    sqlite3_db_config(connection_, SQLITE_DBCONFIG_LOOKASIDE, nullptr, 0, 0);
  }
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(connection_);
}

void Database::run(const char* sql, Parameters parameters) {
  query(sql, parameters, [](const Row&) { return true; });
}

void Database::query(const char* sql, Parameters parameters, const Visitor& visit) {
  sqlite3_stmt* statement = prepare(sql);
  if (statement == nullptr) return;
  int index = 0;
  for (const Parameter& parameter : parameters) {
    check(std::visit(Binder{statement, ++index}, parameter));
  }
  while (!failure_) {
    const int code = sqlite3_step(statement);
    if (!check(code) || code == SQLITE_DONE || !visit(Row(statement))) break;
  }
  check(sqlite3_reset(statement));
  sqlite3_clear_bindings(statement);
}

std::int64_t Database::integer(const char* sql, Parameters parameters) {
  std::int64_t number = 0;
  query(sql, parameters, [&number](const Row& row) {
    number = row.integer(0);
    return false;
  });
  return number;
}

sqlite3_blob* Database::open(const Cell& cell, bool to_write) {
  sqlite3_blob* blob = nullptr;
  if (!failure_) {
    check(sqlite3_blob_open(connection_, "main", cell.table, cell.column, cell.row,
                            to_write ? 1 : 0, &blob));
  }
  return blob;
}

void Database::write(const Cell& cell, Source bytes) {
  sqlite3_blob* blob = open(cell, true);
  for (int offset = 0; !failure_ && !bytes.empty();) {
    const std::string piece = bytes.take_piece();
    check(sqlite3_blob_write(blob, piece.data(), static_cast<int>(piece.size()), offset));
    offset += static_cast<int>(piece.size());
  }
  check(sqlite3_blob_close(blob));
}

std::string Database::read(const Cell& cell) {
  sqlite3_blob* blob = open(cell, false);
  if (blob == nullptr) return {};
  const int size = sqlite3_blob_bytes(blob);
  std::string bytes(static_cast<std::size_t>(size), '\0');
  check(sqlite3_blob_read(blob, bytes.data(), size, 0));
  check(sqlite3_blob_close(blob));
  return failure_ ? std::string() : std::move(bytes);
}

void Database::script(const std::string& sql) {
  if (!failure_) check(sqlite3_exec(connection_, sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::rollback() {
  if (connection_ != nullptr && sqlite3_get_autocommit(connection_) == 0) {
    sqlite3_exec(connection_, "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

void Database::drop_cached_pages() {
  if (connection_ != nullptr) sqlite3_db_release_memory(connection_);
}

void Database::checkpoint_on_close(bool enabled) {
  sqlite3_db_config(connection_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, enabled ? 0 : 1, nullptr);
}

std::int64_t Database::total_changes() const { return sqlite3_total_changes(connection_); }

void Database::fail(Failure failure) {
  if (!failure_) failure_ = std::move(failure);
}

bool Database::check(int code) {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return true;
  // SQLITE_ERROR and SQLITE_CONSTRAINT may be a slip in our own SQL, and then come on every
  // machine. The file is given up only where SQLite says that it is at fault.
  const bool damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
  std::string message = sqlite3_errmsg(connection_);
  const int cause = sqlite3_system_errno(connection_);
  if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause != 0) {
    message += " (" + std::generic_category().message(cause) + ")";
  }
  fail({damaged ? Failure::Kind::kDamaged : Failure::Kind::kUnavailable, std::move(message)});
  return false;
}

sqlite3_stmt* Database::prepare(const char* sql) {
  if (failure_) return nullptr;
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr) {
    check(sqlite3_prepare_v3(connection_, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
  }
  return statement;
}

}  // namespace holdfast::spool
