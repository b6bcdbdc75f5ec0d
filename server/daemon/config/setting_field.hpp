// Binds a setting to a member of Settings. The member's type decides how a value is converted, so a
// declaration only has to name the member.
#pragma once

#include "core/check.hpp"
#include "daemon/config/setting.hpp"
#include "daemon/config/settings.hpp"

#include <algorithm>
#include <limits>
#include <type_traits>

/// For `settings.member`, such as LPL_FIELD(storage.sync_ms).
#define LPL_FIELD(member) LPL_SCALED_FIELD(member, 1)
/// For an integer member that holds the setting times `scale`, such as bytes for a setting in KiB.
#define LPL_SCALED_FIELD(member, scale)                                                                      \
    ::lpl::setting_field::make<(scale)>([](auto& all) -> auto& { return all.member; })

namespace lpl::setting_field {

template <class Member>
inline constexpr bool holds_list = false;
/// Every vector is a list in TOML, except the CPU numbers, which are written as one string.
template <class Item>
inline constexpr bool holds_list<std::vector<Item>> = !std::is_same_v<Item, unsigned>;

/// Converts a string, or one item of a list. The setting's type has checked the text, so no parser can fail.
template <class Member>
Member from_text([[maybe_unused]] const SettingType& type, const std::string& text) {
    if constexpr (std::is_same_v<Member, std::string>) {
        return text;
    } else if constexpr (std::is_same_v<Member, Address>) {
        return text == "off" ? Address{} : *parse_address(text);
    } else if constexpr (std::is_same_v<Member, std::optional<Address>>) {
        return text == "off" ? Member() : Member(*parse_address(text));
    } else if constexpr (std::is_same_v<Member, std::vector<unsigned>>) {
        return *parse_cpu_list(text);
    } else if constexpr (std::is_same_v<Member, TransportKind>) {
        return *parse_transport_kind(text);
    } else {
        // The choices name the member's values in order: an enum's, or false and true.
        static_assert(std::is_enum_v<Member> || std::is_same_v<Member, bool>,
                      "add a conversion for this type");
        const auto choice = std::ranges::find(type.choices, std::string_view(text));
        LPL_CHECK(choice != type.choices.end());
        return static_cast<Member>(choice - type.choices.begin());
    }
}

template <class Member, uint64_t scale>
Member from_value([[maybe_unused]] const SettingType& type, const SettingValue& value) {
    if constexpr (std::is_same_v<Member, bool>) {
        const bool* boolean = std::get_if<bool>(&value);
        return boolean != nullptr ? *boolean : from_text<bool>(type, std::get<std::string>(value));
    } else if constexpr (std::is_unsigned_v<Member>) {
        // The whole declared range must fit, so that a member too narrow for it fails at the first start.
        LPL_CHECK(type.max_integer <= std::numeric_limits<Member>::max() / scale);
        return static_cast<Member>(std::get<uint64_t>(value) * scale);
    } else if constexpr (std::is_same_v<Member, std::optional<uint32_t>>) {
        return from_value<uint32_t, scale>(type, value);
    } else if constexpr (std::is_same_v<Member, double>) {
        return std::get<double>(value);
    } else if constexpr (std::is_same_v<Member, Fixed32>) {
        return *to_fixed(std::get<double>(value));
    } else if constexpr (holds_list<Member>) {
        const auto& texts = std::get<std::vector<std::string>>(value);
        Member items;
        items.reserve(texts.size());
        for (const std::string& text : texts) {
            items.push_back(from_text<typename Member::value_type>(type, text));
        }
        return items;
    } else {
        return from_text<Member>(type, std::get<std::string>(value));
    }
}

/// `Access` is a lambda with no captures that returns the member of the Settings that it is given.
template <uint64_t scale, class Access>
constexpr SettingField make(Access /*access*/) {
    using Member = std::remove_reference_t<std::invoke_result_t<Access, Settings&>>;
    return {[](Settings& settings, const SettingType& type, const SettingValue& value) {
                Access{}(settings) = from_value<Member, scale>(type, value);
            },
            [](const Settings& first, const Settings& second) -> bool {
                return Access{}(first) == Access{}(second);
            }};
}

} // namespace lpl::setting_field
