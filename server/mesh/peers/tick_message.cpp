#include "mesh/peers/tick_message.hpp"

#include <array>

namespace lpl {
namespace {

constexpr std::array tick_message_parts = {&TickMessage::frame,    &TickMessage::cameras,
                                           &TickMessage::commands, &TickMessage::saved_avatars,
                                           &TickMessage::effects,  &TickMessage::next_partition_map,
                                           &TickMessage::handoffs, &TickMessage::load,
                                           &TickMessage::welcome,  &TickMessage::border};

} // namespace

void write_tick_message(ByteWriter& out, const TickMessage& tick_message) {
    out.put(tick_message.status);
    for (const auto part : tick_message_parts) {
        out.list(tick_message.*part);
    }
}

std::optional<TickMessage> read_tick_message(ByteView bytes) {
    ByteReader in(bytes);
    TickMessage tick_message{in.get<Status>()};
    for (const auto part : tick_message_parts) {
        tick_message.*part = in.bytes();
    }
    return in.finished() ? std::optional(tick_message) : std::nullopt;
}

} // namespace lpl
