#include "text/json_extent.hpp"

#include <algorithm>

namespace lpl {

JsonExtent measure_json(std::string_view text) {
    JsonExtent extent;
    size_t depth = 0;
    bool in_string = false;
    for (size_t at = 0; at < text.size(); ++at) {
        const char c = text[at];
        if (c == '"') {
            in_string = !in_string;
        } else if (in_string) {
            at += c == '\\' ? 1 : 0;
        } else if (c == '[' || c == '{') {
            extent.depth = std::max(extent.depth, ++depth);
            ++extent.values;
        } else if ((c == ']' || c == '}') && depth > 0) {
            --depth;
        } else if (c == ',') {
            ++extent.values;
        }
    }
    return extent;
}

} // namespace lpl
