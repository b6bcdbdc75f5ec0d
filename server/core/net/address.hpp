#pragma once

#include "core/error.hpp"
#include "proto/address.h"

#include <string>
#include <string_view>

inline bool operator==(const lpl_address& a, const lpl_address& b) {
    return lpl_address_equal(&a, &b);
}

namespace lpl {

using Address = lpl_address;

[[nodiscard]] Result<Address> parse_address(std::string_view text);
[[nodiscard]] std::string to_string(const Address& address);

} // namespace lpl
