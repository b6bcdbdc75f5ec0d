#include "mesh/peers/tick_message.hpp"

#include <array>

namespace lpl {
namespace {

constexpr std::array letter_parts = {&Letter::frame,   &Letter::cameras,   &Letter::orders, &Letter::absences,
                                     &Letter::effects, &Letter::next_plan, &Letter::hops,   &Letter::load,
                                     &Letter::welcome, &Letter::border};

} // namespace

void write_letter(ByteWriter& out, const Letter& letter) {
    out.put(letter.status);
    for (const auto part : letter_parts) {
        out.list(letter.*part);
    }
}

std::optional<Letter> read_letter(ByteView bytes) {
    ByteReader in(bytes);
    Letter letter{in.get<Status>()};
    for (const auto part : letter_parts) {
        letter.*part = in.bytes();
    }
    return in.finished() ? std::optional(letter) : std::nullopt;
}

} // namespace lpl
