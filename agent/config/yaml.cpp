#include "agent/config/yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <unordered_map>
#include <utility>

#include "agent/config/option.h"
#include "agent/config/text_file.h"
#include "agent/config/words.h"

namespace holdfast::config {
namespace {

constexpr int kMaxRepairs = 8;
constexpr std::string_view kStandardTag = "tag:yaml.org,2002:";
constexpr const char* kNotAnOption = "expected `option: value`, with a space after the colon";

struct YamlFault {
  int line = 0;
  std::string key;  // The top-level key being read, if one is known.
  int key_line = 0;
  std::string cause;
};

// Builds nodes from yaml-cpp's events, which unlike its own tree tell quoted scalars from plain
// ones and let us stop at a limit. Throws YAML::ParserException.
class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(std::string file) : file_(std::move(file)) {}

  Node take_document() { return std::exchange(document_, {}); }
  [[nodiscard]] const Node& last_option() const { return last_option_; }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (!open_.empty()) demand_colon(open_.back(), mark);
    add_scalar({}, mark, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    if (!is_utf8(value)) throw YAML::ParserException(mark, "is not UTF-8; save the file as UTF-8");
    add_scalar(tagged_scalar(mark, tag, value), mark, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw YAML::ParserException(mark, "an alias refers to itself");
    charge(found->second, open_.size(), mark);
    add(found->second, mark, 0);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    begin(Node::Kind::kList, mark, tag, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    begin(Node::Kind::kMap, mark, tag, anchor);
    open_.back().in_braces = style == YAML::EmitterStyle::Flow;
  }
  void OnSequenceEnd() override { end(); }
  void OnMapEnd() override { end(); }

 private:
  struct Open {
    Node node;
    YAML::Mark mark;
    YAML::anchor_t anchor = 0;
    bool in_braces = false;
    std::optional<Node> key{};
    YAML::Mark key_mark{};
    std::unordered_map<std::string, int> key_lines{};
    Node inherited = Node::empty_map();  // Through `<<`.
  };

  static std::string_view standard_name(std::string_view tag) {
    return tag.starts_with(kStandardTag) ? tag.substr(kStandardTag.size()) : "";
  }

  [[noreturn]] static void refuse_tag(const YAML::Mark& mark, const std::string& tag) {
    // Any other tag may be a password that starts with "!".
    throw YAML::ParserException(
        mark, standard_name(tag).empty()
                  ? "a value that starts with ! needs quotes"
                  : "the tag " + quote(standard_name(tag)) + " is not allowed here");
  }

  static Node tagged_scalar(const YAML::Mark& mark, const std::string& tag, std::string value) {
    const std::string_view name = standard_name(tag);
    if (tag == "?" || is_one_of(name, "int float bool null")) return plain_scalar(std::move(value));
    Node node;
    if (name == "binary") {
      std::erase_if(value, [](char c) { return c == ' ' || c == '\n'; });
      value.append((4 - value.size() % 4) % 4, '=');
      // yaml-cpp 0.7 reads outside its table for a byte that is not ASCII.
      const bool ascii = std::ranges::all_of(value, [](unsigned char c) { return c < 0x80; });
      const auto bytes = ascii ? YAML::DecodeBase64(value) : std::vector<unsigned char>();
      if (bytes.empty() && !value.empty()) throw YAML::ParserException(mark, "is not base64");
      node.kind = Node::Kind::kBinary;
      node.text.assign(bytes.begin(), bytes.end());
      return node;
    }
    if (tag != "!" && !is_one_of(name, "str python/unicode timestamp")) refuse_tag(mark, tag);
    node.kind = Node::Kind::kText;
    node.text = std::move(value);
    return node;
  }

  // yaml-cpp takes a last line such as `user:salt` for a key that has no value. It marks that value
  // at the key, and one that was left out after a colon further on.
  static void demand_colon(const Open& map, const YAML::Mark& value) {
    if (map.key && !map.in_braces && value.pos <= map.key_mark.pos)
      throw YAML::ParserException(map.key_mark, kNotAnOption);
  }

  void charge(const Node& node, std::size_t depth, const YAML::Mark& mark) {
    tree_bytes_ += sizeof(Node) + file_.size() + node.text.size();
    if (tree_bytes_ > kMaxTreeBytes) {
      throw YAML::ParserException(mark, "holds too many values, with its aliases expanded");
    }
    if (depth > kMaxDepth) {
      throw YAML::ParserException(mark, "nests deeper than " + std::to_string(kMaxDepth));
    }
    for (const Node& key : node.keys) charge(key, depth + 1, mark);
    for (const Node& item : node.items) charge(item, depth + 1, mark);
  }

  void add_scalar(Node node, const YAML::Mark& mark, YAML::anchor_t anchor) {
    node.origin = {file_, mark.line + 1};
    charge(node, open_.size(), mark);
    add(std::move(node), mark, anchor);
  }

  void begin(Node::Kind kind, const YAML::Mark& mark, const std::string& tag,
             YAML::anchor_t anchor) {
    if (tag.size() > 1 && !is_one_of(standard_name(tag), "map omap seq")) refuse_tag(mark, tag);
    Node node;
    node.kind = kind;
    node.origin = {file_, mark.line + 1};
    charge(node, open_.size(), mark);
    open_.push_back({std::move(node), mark, anchor});
  }

  void end() {
    Open closed = std::move(open_.back());
    open_.pop_back();
    if (!closed.inherited.keys.empty()) {
      closed.inherited.origin = closed.node.origin;
      replace_keys(closed.inherited, std::move(closed.node));
      closed.node = std::move(closed.inherited);
    }
    add(std::move(closed.node), closed.mark, closed.anchor);
  }

  void add(Node node, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (anchor != 0) {
      charge(node, 0, mark);
      anchors_[anchor] = node;
    }
    if (open_.empty()) {
      document_ = std::move(node);
    } else if (open_.back().node.kind == Node::Kind::kList) {
      open_.back().node.items.push_back(std::move(node));
    } else if (std::optional<Node> key = std::exchange(open_.back().key, std::nullopt)) {
      add_entry(std::move(*key), std::move(node), mark);
    } else {
      add_key(std::move(node), mark);
    }
  }

  void add_key(Node key, const YAML::Mark& mark) {
    if (!key.is_scalar()) {
      throw YAML::ParserException(mark,
                                  "a list or a map cannot be a key (an unrendered template?)");
    }
    if (open_.size() == 1) last_option_ = key;
    const auto [first, is_new] = open_.back().key_lines.emplace(key.identity(), mark.line + 1);
    if (!is_new && key.text != "<<") {
      throw YAML::ParserException(
          mark, quote(key.text) + " is already set on line " + std::to_string(first->second));
    }
    open_.back().key = std::move(key);
    open_.back().key_mark = mark;
  }

  void add_entry(Node key, Node value, const YAML::Mark& mark) {
    Open& map = open_.back();
    if (key.text != "<<") {
      value.origin = key.origin;
      map.node.keys.push_back(std::move(key));
      map.node.items.push_back(std::move(value));
      return;
    }
    std::vector<Node> parents;
    if (value.kind == Node::Kind::kList) {
      parents = std::move(value.items);
    } else {
      parents.push_back(std::move(value));
    }
    std::ranges::reverse(parents);  // The first listed wins.
    for (Node& parent : parents) {
      if (parent.kind != Node::Kind::kMap) throw YAML::ParserException(mark, "<< takes only maps");
      replace_keys(map.inherited, std::move(parent));
    }
  }

  std::string file_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  Node document_;
  Node last_option_;
  std::size_t tree_bytes_ = 0;
};

// Some of yaml-cpp's messages end with text from the line, which may be a password.
std::string cause_of(const YAML::Exception& error) {
  if (error.msg.starts_with(YAML::ErrorMsg::UNKNOWN_ANCHOR))
    return "a value that starts with * needs quotes, unless it names an anchor above";
  if (error.msg.starts_with(YAML::ErrorMsg::INVALID_ESCAPE) ||
      error.msg.starts_with(YAML::ErrorMsg::INVALID_UNICODE)) {
    return "a value with a backslash needs single quotes, not double ones";
  }
  return error.msg;
}

// Returns the fault, if there is one.
std::optional<YamlFault> read_documents(const std::string& text, const std::string& file,
                                        Node& root) {
  std::istringstream stream(text);
  TreeBuilder builder(file);
  const auto fault = [&builder](int line, std::string cause) {
    const Node& key = builder.last_option();
    // With its colon missing, a key runs on into its value.
    return YamlFault{line, key.text.substr(0, key.text.find_first_of(":= ")), key.origin.line,
                     std::move(cause)};
  };
  try {
    YAML::Parser parser(stream);
    parser.HandleNextDocument(builder);
    root = builder.take_document();
    if (root.kind != Node::Kind::kNull && root.kind != Node::Kind::kMap) {
      return fault(root.origin.line, kNotAnOption);
    }
    // yaml-cpp also starts a document wherever the indentation falls below the first line's, and
    // finds empty ones without end where it meets a stray comma.
    for (int empty = 0; parser.HandleNextDocument(builder); ++empty) {
      const Node next = builder.take_document();
      if (next.kind != Node::Kind::kNull || empty == kMaxRepairs) {
        return fault(next.origin.line,
                     "starts a second document; check the indentation above, and remove any ---");
      }
    }
  } catch (const YAML::Exception& error) {
    return fault(error.mark.line + 1, cause_of(error));
  }
  return std::nullopt;
}

// yaml-cpp lets a last line break close a quote, which would swallow the options after it. With a
// word after that break, in whichever encoding, it notices.
std::optional<YamlFault> build_tree(const std::string& text, const std::string& file, Node& root) {
  if (text.find_first_of("'\"") != std::string::npos) {
    Node unused;
    auto fault = read_documents(text + "xxxx", file, unused);
    if (fault && fault->cause == YAML::ErrorMsg::EOF_IN_SCALAR) return fault;
  }
  return read_documents(text, file, root);
}

std::string_view line_at(std::string_view text, int number) {
  for (int line = 1; line < number && !text.empty(); ++line)
    text.remove_prefix(text.find('\n') + 1);
  return text.substr(0, text.find('\n'));
}

// The word before the line's first colon. The rest of a line may be a secret.
std::string_view key_of_line(std::string_view line) {
  const std::size_t colon = line.find(':');
  if (colon == std::string_view::npos) return {};
  const std::string_view key = trim(line.substr(0, colon));
  using std::operator""sv;
  return key.find_first_of(" \t'\"=#[{\0"sv) == std::string_view::npos ? key : "";
}

// People uncomment `#master: salt` by typing a space over the #.
bool remove_stray_space(std::string& text, int number, const std::string& file,
                        Findings& findings) {
  const std::string_view line = line_at(text, number);
  const std::string_view key = key_of_line(line);
  if (key.empty() || key.data() != line.data() + 1 || line.front() != ' ' ||
      find_option(key) == nullptr) {
    return false;
  }
  findings.warn({file, number}, key, "remove the space before it, which Salt's own tools refuse");
  text.erase(static_cast<std::size_t>(line.data() - text.data()), 1);
  return true;
}

void report_fault(const YamlFault& fault, std::string_view text, const std::string& file,
                  Findings& findings) {
  if (fault.line > std::ranges::count(text, '\n')) {
    findings.error({file, std::max(fault.key_line, 1)}, fault.key,
                   "a quote or a bracket is never closed, or a colon is missing");
    return;
  }
  // A line that lacks its colon is noticed only on the next.
  for (const int number : {fault.line, std::max(fault.line - 1, 1)}) {
    const std::string_view suspect = line_at(text, number);
    if (pasting_hint(suspect).empty()) continue;
    findings.error({file, number}, key_of_line(suspect), pasting_hint(suspect));
    return;
  }
  const std::string_view line = line_at(text, fault.line);
  std::string cause = fault.cause;
  if (line.find('\t') < line.find_first_not_of(" \t")) {
    cause += "; indent with spaces, not tabs";
  } else if (line.find("]:") != std::string_view::npos) {
    cause += "; put an address in brackets in quotes, as in '[::1]:4506'";

  } else if (cause == YAML::ErrorMsg::MAP_VALUE || cause == YAML::ErrorMsg::END_OF_MAP) {
    cause += "; check the indentation, and the space after each colon, here and on the line above";
  }
  const std::string_view key = key_of_line(line);
  const bool names_option = !key.empty() && (key.data() == line.data() || fault.key.empty() ||
                                             find_option(key) != nullptr);
  findings.error({file, fault.line}, names_option ? key : fault.key, cause);
}

}  // namespace

std::optional<Node> parse_yaml(const std::string& text, const std::string& file,
                               Findings& findings) {
  std::string mended = text;
  for (int repairs = 0;; ++repairs) {
    Node root;
    const std::optional<YamlFault> fault = build_tree(mended, file, root);
    if (!fault) return root.kind == Node::Kind::kMap ? std::move(root) : Node::empty_map({file});
    const bool repaired =
        repairs < kMaxRepairs && (remove_stray_space(mended, fault->line, file, findings) ||
                                  remove_stray_space(mended, root.origin.line, file, findings));
    if (!repaired) {
      report_fault(*fault, mended, file, findings);
      return std::nullopt;
    }
  }
}

}  // namespace holdfast::config
