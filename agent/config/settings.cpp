#include "agent/config/settings.h"

#include <algorithm>

#include "agent/config/coerce.h"
#include "agent/config/salt_options.h"
#include "agent/config/text_file.h"
#include "agent/config/words.h"

namespace holdfast::config {
namespace {

constexpr std::size_t kMaxKeys = 20000;

// Salt's str() of an id that YAML took for something else. The master knows the minion by that.
Node id_as_salt_reads_it(Node id, Findings& findings) {
  std::string text = id.text;
  if (id.kind == Node::Kind::kInteger) text = cat(id.integer);
  if (id.kind == Node::Kind::kBool) text = id.integer != 0 ? "True" : "False";
  if (id.kind == Node::Kind::kFloat) {
    text = cat(id.real);
    if (text.find_first_not_of("-0123456789") == std::string::npos) text += ".0";
  }
  if (text != id.text) {
    findings.warn(id.origin, "id",
                  cat("is read as ", quote(text), ", as Salt reads it; put it in quotes to keep ",
                      quote(id.text)));
  }
  if (id.kind != Node::Kind::kText && id.is_empty()) {
    findings.warn(id.origin, "id",
                  "is empty, which Salt takes for a name such as 'None'; remove the line");
  } else if (id.is_scalar() && id.kind != Node::Kind::kBinary) {
    id.kind = Node::Kind::kText;
  }
  id.text = text;
  return id;
}

// `disable_modules: cmd, service` must not disable a module called "cmd, service" and no other.
Value split_names(const Value& names) {
  Value pieces = Value::list();
  for (const Value& name : names.items()) {
    for (const std::string_view piece : split(name.text(), ",; \t\n")) {
      if (!piece.empty()) pieces.push(piece);
    }
  }
  return pieces;
}

// The table of holdfast's own that `table` was meant to be, going by the keys in it.
std::string misspelt_table(const std::string& name, const Node& table) {
  if (is_one_of(to_lower(name), "group groups")) return "[[group]]";
  for (const Node& key : table.keys) {
    const std::string_view right = suggest_option(cat(name, ".", key.text));
    if (is_own_option(right)) return cat("[", right.substr(0, right.find('.')), "]");
  }
  return "";
}

// Whether Salt would never look for a master.
bool is_masterless(const Node& options) {
  const auto value = [&options](std::string_view key) {
    const Node* node = options.find(key);
    return node != nullptr ? node->to_value() : Value();
  };
  return value("master_type").text() == "disable" ||
         (value("file_client").text() == "local" && !value("use_master_when_local").truthy());
}

class SettingsReader {
 public:
  explicit SettingsReader(Findings& findings) : findings_(findings) {}

  Config::Settings read(const Sources& sources) {
    Node options = sources.salt;
    for (const Node& key : options.keys) {
      if (is_own_option(key.text) || misplaced_table(key.text, sources.salt)) {
        findings_.warn(key.origin, key.text, "has no effect here; it belongs in holdfast.toml");
      }
    }
    replace_keys(options, read_own_tables(sources.toml));
    if (options.keys.size() > kMaxKeys) {
      findings_.error(options.items[kMaxKeys].origin, "", cat("more than ", kMaxKeys, " options"));
      return {};
    }
    masterless_ = is_masterless(options);
    for (std::size_t i = 0; i < options.keys.size(); ++i) {
      const std::string& key = options.keys[i].text;
      if (is_own_option(key)) continue;
      read_option(key, options.items[i]);
      if (pasting_hint(key).empty()) last_option_ = key;
    }
    if (no_master_) settings_["master_type"] = {"disable", *no_master_};
    warn_of_what_salt_call_lacks(sources);
    return std::move(settings_);
  }

 private:
  static bool misplaced_table(std::string_view name, const Node& options) {
    return is_own_table(name) &&
           std::ranges::any_of(options.find(name)->keys, [name](const Node& key) {
             return is_own_option(cat(name, ".", key.text));
           });
  }

  // Returns the rest, which are Salt's options.
  Node read_own_tables(const Node& toml) {
    Node rest = Node::empty_map();
    for (std::size_t i = 0; i < toml.keys.size(); ++i) {
      const std::string& name = toml.keys[i].text;
      const Node& item = toml.items[i];
      if (name == "group") continue;
      if (is_own_table(name)) {
        read_own_table(name, item);
      } else if (is_own_option(name)) {
        read_option(name, item);
      } else if (is_one_of(name, "include default_include")) {
        findings_.error(item.origin, name, "only Salt's own files can include others");
      } else if (const std::string right = misspelt_table(name, item); !right.empty()) {
        findings_.error(item.origin, name, "there is no such table; did you mean " + right + "?");
      } else {
        warn_of_swallowed_options(name, item);
        rest.keys.push_back(toml.keys[i]);
        rest.items.push_back(item);
      }
    }
    return rest;
  }

  void read_own_table(const std::string& name, const Node& table) {
    if (table.kind != Node::Kind::kMap) {
      const bool may_hold_password = table.describe().find("://") != std::string::npos;
      findings_.error(table.origin, name,
                      cat("expected the table [", name, "], not ",
                          may_hold_password ? "a URL" : table.describe()));
    }
    for (std::size_t i = 0; i < table.keys.size(); ++i) {
      const std::string& inner = table.keys[i].text;
      const std::string key = cat(name, ".", inner);
      if (is_own_option(key)) {
        read_option(key, table.items[i]);
        continue;
      }
      std::string cause = "there is no such option";
      if (is_known_option(inner)) {
        cause += cat("; Salt's ", inner, " must come before the first [table]");
      } else if (const std::string_view right = suggest_option(key); !right.empty()) {
        cause += cat("; did you mean ", right, "?");
      }
      findings_.error(table.items[i].origin, key, cause);
    }
  }

  // A line appended to a TOML file lands in its last table.
  void warn_of_swallowed_options(const std::string& name, const Node& table) {
    for (const Node& key : table.keys) {
      const Option* option = find_option(key.text);
      // Short names such as `user` and `id` are as likely to belong where they are.
      if (option == nullptr || key.text.find('_') == std::string::npos) continue;
      const std::string advice =
          cat("is inside [", name, "]; an option must come before the first [table]");
      if (option->guard) {
        findings_.error(key.origin, key.text, advice);
      } else {
        findings_.warn(key.origin, key.text, advice);
      }
    }
  }

  void read_option(const std::string& key, const Node& node) {
    const Option* option = find_option(key);
    if (option == nullptr && !node.text.starts_with("sdb://")) option = find_workers_option(key);
    if (option == nullptr) {
      Value value = node.to_value();
      review_other(key, value, node);
      settings_[key] = {std::move(value), node.origin};
      return;
    }
    Value value = checked(*option, key == "id" ? id_as_salt_reads_it(node, findings_) : node);
    if (!value.is_nil() &&
        is_one_of(key, "master disable_modules whitelist_modules disable_returners")) {
      value = split_names(value);
    }
    if (key == "master" && value.items().empty()) {
      if (masterless_) {
        no_master_ = node.origin;
      } else if (!value.is_nil() || node.is_empty()) {
        findings_.error(node.origin, key, "is empty; name a master, or remove the line");
      }
      return;
    }
    // To Salt such a list allows nothing, and an empty one everything.
    if (key.find("whitelist") != std::string::npos && value == Value::list() && node.truthy()) {
      findings_.error(node.origin, key, "holds only empty names");
    }
    if (!value.is_nil()) settings_[key] = {std::move(value), node.origin};
  }

  Value checked(const Option& option, const Node& node) {
    const bool unused = option.key == "master" && masterless_;
    if (is_strict(option.key) && !unused) return coerce(option, node, findings_);
    Findings faults;
    Value value = coerce(option, node, faults);
    findings_.tolerate(faults, option.fallback.empty() || unused
                                   ? "it is ignored"
                                   : cat("the default, ", option.fallback, ", is used"));
    return value;
  }

  void warn_of_what_salt_call_lacks(const Sources& sources) {
    const auto python = settings_.find("worker.python");
    if (python != settings_.end() && python->second.value == Value(false)) return;
    for (const std::string_view key : {"master", "id"}) {
      const Node* own = sources.toml.find(key);
      if (own == nullptr || sources.salt.find(key) != nullptr) continue;
      findings_.warn(own->origin, key,
                     "salt-call does not read this file; set it in minion.d instead");
    }
  }

  void review_other(const std::string& key, const Value& value, const Node& node) {
    if (const Unsupported* ignored = find_ignored(key, value)) {
      findings_.warn(node.origin, key, cat("is not acted on: ", ignored->reason));
    } else if (key == "multiprocessing" && !value.truthy()) {
      findings_.warn(node.origin, key, "is not acted on: every job has a process of its own");
    } else if (key == "proxy" && !value.text().empty()) {
      // Salt's option of this name is a map. The text may hold a password, so it is not quoted.
      const std::string_view advice = "belongs under [link] in holdfast.toml, to have any effect";
      if (node.origin.file.ends_with(".toml")) {
        findings_.error(node.origin, key, advice);
      } else {
        findings_.warn(node.origin, key, advice);
      }
    } else if (!is_known_option(key)) {
      review_unknown(key, node.origin);
    }
  }

  // Any key may be a module's setting, so only one that looks like a slip is worth a word.
  void review_unknown(const std::string& key, const Origin& origin) {
    const std::string_view right = suggest_option(key);
    if (const std::string_view hint = pasting_hint(key); !hint.empty()) {
      // Salt has a key that nothing reads. It may have been meant as a part of the option above.
      if (is_strict(right) || is_strict(last_option_)) {
        findings_.error(origin, key, hint);
      } else {
        findings_.warn(origin, key, cat("is not read as an option: ", hint));
      }
      return;
    }
    if (right.empty()) return;
    const std::string advice = cat("is not an option; did you mean ", right, "?");
    const Option* option = find_option(right);
    // `User` or `users` may well be somebody's own setting. `master_fingre` is not.
    if (option != nullptr && option->guard && right.find('_') != std::string_view::npos) {
      findings_.error(origin, key, advice);
    } else {
      findings_.warn(origin, key, advice);
    }
  }

  Findings& findings_;
  Config::Settings settings_;
  bool masterless_ = false;
  std::optional<Origin> no_master_;  // Of an empty `master` that a masterless minion has.
  std::string last_option_;
};

}  // namespace

Config::Settings read_settings(const Sources& sources, Findings& findings) {
  return SettingsReader(findings).read(sources);
}

}  // namespace holdfast::config
