#include "bci/flags.hpp"

#include <charconv>
#include <cmath>

namespace lpl::bci {
namespace {

std::string flag_of(std::string key) {
    std::ranges::replace(key, '_', '-');
    return "--" + key;
}

} // namespace

// An argument that is no flag is the file.
Flags::Flags(std::span<const char* const> arguments) {
    for (size_t index = 0; index < arguments.size(); ++index) {
        const std::string word = arguments[index];
        const size_t equals = word.find('=');
        if (word == "--json" || word == "--help") {
            unread_[word] = "";
        } else if (!word.starts_with("--")) {
            error_ = unread_.emplace("--file", word).second ? error_
                                                            : fmt::format("'{}' is one file too many", word);
        } else if (equals != std::string::npos) {
            unread_[word.substr(0, equals)] = word.substr(equals + 1);
        } else if (index + 1 < arguments.size()) {
            unread_[word] = arguments[++index];
        } else {
            error_ = word + " needs a value";
        }
    }
}

bool Flags::has(const char* key) {
    return unread_.erase(flag_of(key)) != 0;
}

std::string Flags::text(const char* key, const char* usual) {
    const auto given = unread_.extract(flag_of(key));
    return given ? given.mapped() : usual;
}

double Flags::number(const char* key, double usual, double least, double most) {
    if (!unread_.contains(flag_of(key))) {
        return usual;
    }
    const std::string given = text(key, "");
    double value = std::nan("");
    if (std::from_chars(given.data(), given.data() + given.size(), value).ptr !=
            given.data() + given.size() ||
        !(value >= least && value <= most)) {
        refuse(key, fmt::format("a number from {} to {}, not '{}'", least, most, given));
        return usual;
    }
    return value;
}

int64_t Flags::integer(const char* key, int64_t usual, int64_t least, int64_t most) {
    const double value =
        number(key, static_cast<double>(usual), static_cast<double>(least), static_cast<double>(most));
    if (std::floor(value) != value) {
        refuse(key, "a whole number");
    }
    return static_cast<int64_t>(value);
}

void Flags::refuse(const char* key, std::string_view wanted) {
    error_ = error_.empty() ? fmt::format("{} must be {}", flag_of(key), wanted) : error_;
}

kit::Result<> Flags::verdict() const {
    if (!error_.empty()) {
        return std::unexpected(error_);
    }
    return unread_.empty()
               ? kit::Result<>()
               : kit::fail("there is no flag {} (see `lplserverd bci --help`)", unread_.begin()->first);
}

} // namespace lpl::bci
