// What `holdfast spool` asks of the outbox. Each runs inside a transaction of Storage.
#pragma once

#include "agent/spool/storage.h"
#include "base/result.h"
#include "base/value.h"

namespace holdfast::spool::inspect {

// {master?, after?, limit?} gives {messages: [...], more}.
[[nodiscard]] Result<Value> list(Storage& storage, const Value& arguments);
// {id} gives the row of list() and its `load`.
[[nodiscard]] Result<Value> show(Storage& storage, const Value& arguments);
// {ids}, {master} or {all: true} gives {dropped}. An unknown id is an error, and drops nothing.
[[nodiscard]] Result<Value> drop(Storage& storage, const Value& arguments);

}  // namespace holdfast::spool::inspect
