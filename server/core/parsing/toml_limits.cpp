#include "core/parsing/toml_limits.hpp"

#include <algorithm>
#include <vector>

namespace lpl {
namespace {

/// Follows just enough of the syntax to tell keys from values, and both from strings and comments.
class TomlScanner {
public:
    TomlScanner(std::string_view text, const TomlLimits& limits) : text_(text), limits_(limits) {}

    [[nodiscard]] Result<> scan() {
        Result<> within;
        while (within && at_ < text_.size()) {
            step();
            within = judge();
        }
        return within;
    }

    [[nodiscard]] ptrdiff_t line() const { return std::ranges::count(text_.substr(0, token_), '\n') + 1; }

private:
    enum class Expecting : uint8_t { key, header, value, separator };

    /// How far down a value is.
    struct Path {
        size_t depth = 0;
        size_t key_bytes = 0;
    };

    /// The table of the last header, or an open bracket.
    struct Scope {
        bool is_list = false;
        Path path{};
        /// How many values the innermost table has had so far.
        size_t values = 0;
    };

    void step() {
        token_ = at_;
        const char c = text_[at_++];
        if (c == '#') {
            at_ = std::min(text_.find('\n', at_), text_.size());
        } else if (c == '\n' ? scopes_.size() == 1 : c == ',') {
            begin_item();
        } else if (c == ' ' || c == '\t' || c == '\r' || c == '\n') {
            return;
        } else if ((c == ']' || c == '}') && scopes_.size() > 1) {
            close_bracket();
        } else {
            if (c == '"' || c == '\'') {
                skip_string(c);
            }
            if (expecting_ == Expecting::value) {
                begin_value(c);
            } else if (expecting_ != Expecting::separator) {
                continue_key(c);
            }
        }
    }

    void begin_item() {
        path_ = scopes_.back().path;
        expecting_ = scopes_.back().is_list ? Expecting::value : Expecting::key;
    }

    void continue_key(char c) {
        if (c == '[' && scopes_.size() == 1) {
            expecting_ = Expecting::header;
            path_ = {};
        } else if (c == ']' && expecting_ == Expecting::header) {
            add_table();
            scopes_.back() = {false, path_};
            expecting_ = Expecting::separator;
        } else if (c == '=') {
            ++path_.depth;
            expecting_ = Expecting::value;
        } else {
            path_.key_bytes += at_ - token_;
            if (c == '.') {
                add_table();
            }
        }
    }

    void add_table() {
        ++path_.depth;
        ++tables_;
        ++values_;
    }

    void begin_value(char c) {
        ++values_;
        expecting_ = Expecting::separator;
        if (c == '{') {
            ++tables_;
            scopes_.push_back({false, path_});
            begin_item();
            return;
        }
        ++scopes_.back().values;
        if (c == '[') {
            scopes_.push_back({true, {path_.depth + 1, path_.key_bytes}, scopes_.back().values});
            begin_item();
        }
    }

    void close_bracket() {
        const Scope closed = scopes_.back();
        scopes_.pop_back();
        if (closed.is_list) {
            scopes_.back().values = closed.values;
        }
        expecting_ = Expecting::separator;
    }

    /// Call just after the string's first quote.
    void skip_string(char quote) {
        const std::string_view triple = quote == '"' ? R"(""")" : "'''";
        const bool is_long = text_.substr(token_).starts_with(triple);
        const std::string_view end = triple.substr(0, is_long ? 3 : 1);
        at_ = token_ + end.size();
        while (at_ < text_.size() && !text_.substr(at_).starts_with(end)) {
            if (!is_long && text_[at_] == '\n') {
                // The parser stops here, and says why.
                at_ = text_.size();
                token_ = at_;
                return;
            }
            at_ += quote == '"' && text_[at_] == '\\' ? 2 : 1;
        }
        at_ = std::min(at_ + end.size(), text_.size());
        // A long string may end in two quotes of its own.
        for (int own = 0; is_long && own < 2 && text_.substr(at_).starts_with(quote); ++own) {
            ++at_;
        }
    }

    [[nodiscard]] Result<> judge() const {
        // Braces with no key between them are no level, but must not pile up either.
        if (std::max(path_.depth, scopes_.size() - 1) > TomlLimits::max_depth) {
            return fail("keys and lists nest more than {} deep here (look for an unclosed bracket)",
                        TomlLimits::max_depth);
        }
        if (path_.key_bytes > TomlLimits::max_key_bytes) {
            return fail("this key, with the names of the tables around it, is longer than {} bytes",
                        TomlLimits::max_key_bytes);
        }
        if (scopes_.back().values > TomlLimits::max_values_in_table) {
            return fail("this table and its lists hold more than {} values (split it into several tables)",
                        TomlLimits::max_values_in_table);
        }
        if (values_ > limits_.max_values) {
            return fail("the file holds more than {} values, which is the limit", limits_.max_values);
        }
        if (tables_ > limits_.max_tables) {
            return fail("the file holds more than {} tables, which is the limit", limits_.max_tables);
        }
        return {};
    }

    std::string_view text_;
    TomlLimits limits_;
    size_t token_ = 0;
    size_t at_ = 0;
    Expecting expecting_ = Expecting::key;
    Path path_;
    std::vector<Scope> scopes_{Scope{}};
    size_t values_ = 0;
    size_t tables_ = 0;
};

} // namespace

Result<> check_toml_limits(std::string_view text, std::string_view name, const TomlLimits& limits) {
    // The parser passes over a byte-order mark.
    constexpr std::string_view mark = "\xef\xbb\xbf";
    TomlScanner scanner(text.substr(text.starts_with(mark) ? mark.size() : 0), limits);
    const Result<> within = scanner.scan();
    return within ? within : fail("{}:{}: {}", name, scanner.line(), within.error().message);
}

} // namespace lpl
