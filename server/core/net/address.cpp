#include "core/net/address.hpp"

namespace lpl {

Result<Address> parse_address(std::string_view text) {
    Address address{};
    if (text.contains('\0') || !lpl_address_parse(std::string(text).c_str(), &address)) {
        return fail("'{}' is not an IP address and port (write it like 127.0.0.1:7777 or [::1]:7777)", text);
    }
    return address;
}

std::string to_string(const Address& address) {
    char text[LPL_ADDRESS_TEXT_BYTES];
    lpl_address_format(&address, text);
    return text;
}

} // namespace lpl
