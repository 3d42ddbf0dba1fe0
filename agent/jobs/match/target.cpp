#include "agent/jobs/match/target.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <string>
#include <vector>

#include "agent/jobs/match/nested.h"
#include "agent/jobs/match/pattern.h"
#include "base/address.h"
#include "base/text.h"

namespace holdfast::match {
namespace {

constexpr int kMaxParentheses = 64;

bool in_comma_list(std::string_view list, std::string_view id) {
  return cat(',', list, ',').find(cat(',', id, ',')) != std::string::npos;
}

IpAddress masked(IpAddress address, int64_t prefix) {
  for (uint8_t& byte : address.bytes) {
    byte &=
        static_cast<uint8_t>(0xFF00U >> static_cast<unsigned>(std::clamp<int64_t>(prefix, 0, 8)));
    prefix -= 8;
  }
  return address;
}

// "24", or for IPv4 "255.255.255.0" or "0.0.0.255".
std::optional<int64_t> prefix_length(std::string_view text, Family family) {
  if (text.find_first_not_of("0123456789") == std::string_view::npos) return parse_integer(text);
  const std::optional<IpAddress> mask = IpAddress::parse(text);
  if (!mask || mask->family != Family::kV4 || family != Family::kV4) return std::nullopt;
  uint32_t bits = 0;
  for (size_t index = 0; index < 4; ++index) bits = bits << 8U | mask->bytes.at(index);
  if (std::countl_one(bits) == std::popcount(bits)) return std::popcount(bits);
  if (std::countr_one(bits) == std::popcount(bits)) return 32 - std::popcount(bits);
  return std::nullopt;
}

Answer in_network(std::string_view target, const Facts& facts) {
  if (target.find('%') != std::string_view::npos) return Answer::kUnknown;
  const size_t slash = target.find('/');
  const std::optional<IpAddress> network = IpAddress::parse(target.substr(0, slash));
  if (!network) return Answer::kNo;
  const bool v4 = network->family == Family::kV4;
  const int64_t width = v4 ? 32 : 128;
  const std::optional<int64_t> prefix =
      slash == std::string_view::npos ? width
                                      : prefix_length(target.substr(slash + 1), network->family);
  if (!prefix || *prefix > width || masked(*network, *prefix) != *network) return Answer::kNo;
  if (facts.grains == nullptr) return Answer::kUnknown;
  const Value* addresses = facts.grains->find(v4 ? "ipv4" : "ipv6");
  if (addresses == nullptr) return facts.partial_grains ? Answer::kUnknown : Answer::kNo;
  if (!addresses->is_list()) return Answer::kUnknown;
  for (const Value& item : addresses->items()) {
    const bool scoped = item.text().find('%') != std::string_view::npos;
    const auto address = scoped ? std::nullopt : IpAddress::parse(item.text());
    // Salt looks for a single address by its text.
    if (!address || address->to_string() != item.text()) return Answer::kUnknown;
    if (masked(*address, *prefix) == *network) return Answer::kYes;
  }
  return Answer::kNo;
}

Answer in_grains(std::string_view target, std::string_view delimiter, Comparison comparison,
                 const Facts& facts) {
  if (facts.grains == nullptr) return Answer::kUnknown;
  const std::string_view name = target.substr(0, target.find(delimiter));
  const auto is_meant = [name](std::string_view grain) { return name == grain || name == "*"; };
  if (std::ranges::any_of(facts.inexact_grains, is_meant)) return Answer::kUnknown;
  const Answer found = nested_matches(*facts.grains, target, delimiter, comparison);
  const bool have_grain = facts.grains->find(name) != nullptr;
  return found == Answer::kNo && facts.partial_grains && !have_grain ? Answer::kUnknown : found;
}

Answer in_pillar(std::string_view target, std::string_view delimiter, Comparison comparison,
                 const Facts& facts) {
  if (facts.pillar == nullptr) return Answer::kUnknown;
  const Answer found = nested_matches(*facts.pillar, target, delimiter, comparison);
  return found == Answer::kNo && facts.partial_pillar ? Answer::kUnknown : found;
}

Answer term_matches(std::string_view type, std::string_view target, std::string_view delimiter,
                    const Facts& facts) {
  if (type == "glob") return answer(glob_matches(target, facts.id));
  if (type == "list") return answer(in_comma_list(target, facts.id));
  if (type == "pcre") return regex_matches(target, facts.id);
  if (type == "ipcidr") return in_network(target, facts);
  if (type == "grain") return in_grains(target, delimiter, Comparison::kGlob, facts);
  if (type == "grain_pcre") return in_grains(target, delimiter, Comparison::kRegex, facts);
  if (type == "pillar") return in_pillar(target, delimiter, Comparison::kGlob, facts);
  if (type == "pillar_pcre") return in_pillar(target, delimiter, Comparison::kRegex, facts);
  if (type == "pillar_exact") return in_pillar(target, delimiter, Comparison::kExact, facts);
  return Answer::kUnknown;
}

std::string_view type_of_letter(char letter) {
  switch (letter) {
    case 'G':
      return "grain";
    case 'P':
      return "grain_pcre";
    case 'I':
      return "pillar";
    case 'J':
      return "pillar_pcre";
    case 'L':
      return "list";
    case 'S':
      return "ipcidr";
    case 'E':
      return "pcre";
    default:
      return "other";
  }
}

// `web*`, `G@os:Debian`, or with a delimiter of its own `G|@url|http://x`.
Answer word_matches(std::string_view word, const Facts& facts) {
  if (word.empty() || !is_ascii(word) || word.find('\n') != std::string_view::npos) {
    return Answer::kUnknown;
  }
  const auto begins_with_one_of = [word](std::string_view letters) {
    return letters.find(word[0]) != std::string_view::npos;
  };
  if (word.size() > 3 && word[2] == '@' && begins_with_one_of("GPIJ")) {
    return term_matches(type_of_letter(word[0]), word.substr(3), word.substr(1, 1), facts);
  }
  if (word.size() > 2 && word[1] == '@' && begins_with_one_of("GPIJLSENRTM")) {
    return term_matches(type_of_letter(word[0]), word.substr(2), ":", facts);
  }
  return answer(glob_matches(word, facts.id));
}

// Salt hands the words to Python's eval(). What is not a plain boolean expression is left to it.
class Compound {
 public:
  Compound(std::vector<std::string_view> words, const Facts& facts)
      : words_(std::move(words)), facts_(facts) {}

  Answer evaluate() {
    const bool value = any_of_clauses(0);
    return doubt_ || next_ != words_.size() ? Answer::kUnknown : answer(value);
  }

 private:
  [[nodiscard]] bool sees(std::string_view word) const {
    return !doubt_ && next_ < words_.size() && words_[next_] == word;
  }
  bool takes(std::string_view word) {
    if (!sees(word)) return false;
    ++next_;
    return true;
  }

  bool any_of_clauses(int depth) {
    bool value = all_of_operands(depth);
    while (takes("or")) value = all_of_operands(depth) || value;
    return value;
  }

  // `a not b` is read as `a and not b`.
  bool all_of_operands(int depth) {
    bool value = operand(depth);
    while (takes("and") || sees("not")) value = operand(depth) && value;
    return value;
  }

  bool operand(int depth) {
    const bool negated = takes("not");
    if (depth < kMaxParentheses && takes("(")) {
      const bool value = any_of_clauses(depth + 1);
      if (!takes(")")) doubt_ = true;
      return value != negated;
    }
    const bool misplaced = sees("and") || sees("or") || sees("not") || sees("(") || sees(")");
    const Answer found = doubt_ || misplaced || next_ == words_.size()
                             ? Answer::kUnknown
                             : word_matches(words_[next_++], facts_);
    if (found == Answer::kUnknown) doubt_ = true;
    return (found == Answer::kYes) != negated;
  }

  std::vector<std::string_view> words_;
  const Facts& facts_;
  size_t next_ = 0;
  bool doubt_ = false;
};

Answer compound_matches(const Value& target, const Facts& facts) {
  std::vector<std::string_view> words = split(target.text(), " \t\n\r\v\f\x1c\x1d\x1e\x1f");
  std::erase(words, "");
  for (const Value& item : target.items()) words.push_back(item.text());
  return Compound(std::move(words), facts).evaluate();
}

}  // namespace

Answer is_targeted(const Value& load, const Facts& facts) {
  const Value& target = load["tgt"];
  const std::string_view type = load.find("tgt_type") != nullptr ? load["tgt_type"].text() : "glob";
  if (type == "compound") return compound_matches(target, facts);
  if (type == "list" && target.is_list()) {
    return answer(std::ranges::any_of(
        target.items(), [&facts](const Value& item) { return item.text() == facts.id; }));
  }
  if (!target.is_string()) return type == "glob" ? Answer::kNo : Answer::kUnknown;
  // Salt passes the job's delimiter to these three matchers alone.
  const bool delimited = (type == "grain" || type == "grain_pcre" || type == "pillar") &&
                         load.find("delimiter") != nullptr;
  return term_matches(type, target.text(), delimited ? load["delimiter"].text() : ":", facts);
}

}  // namespace holdfast::match
