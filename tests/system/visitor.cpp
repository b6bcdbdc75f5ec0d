#include "system/visitor.hpp"

#include "lpl/fields.h"
#include "sim/state/difference.hpp"
#include "system/drawn_settings.hpp"
#include "system/tally.h"
#include "tick/server_rig.hpp"

namespace lpl::test {
namespace {

// Some take several datagrams.
testing::Bytes padded_note(const tally_note& note) {
    Random random(note.connection, note.number, 0);
    const auto filler = static_cast<uint8_t>(random.next());
    testing::Bytes bytes(sizeof note + (random.below(20) == 0 ? random.below(1600) : random.below(20)),
                         filler);
    std::memcpy(bytes.data(), &note, sizeof note);
    return bytes;
}

// An avatar that hibernates while it waits for a page is still seen.
double sight_distance(EntityView entity, WideVec3 centre) {
    if ((entity[column::traits] & trait::character) == 0) {
        return testing::ServerRig::distance_to(entity, centre);
    }
    const WideVec3 way = entity.position() - centre;
    return std::hypot(static_cast<double>(way.x), static_cast<double>(way.y), static_cast<double>(way.z));
}

} // namespace

Visitor::Visitor(Venue& venue, uint64_t player, bool spectator)
    : venue_(venue), player_(player), spectator_(spectator) {}

testing::Bytes Visitor::token() const {
    lpl_token_def def = venue_.network.grant(player_);
    def.spectator = spectator_;
    def.timeout_seconds = 2;
    return testing::VirtualNetwork::mint(def);
}

void Visitor::arrive() {
    if (client_) {
        client_->endpoint->set_conditions(NetworkConditions{.loss = 1});
    }
    client_ = std::make_unique<testing::VirtualClient>(venue_.network.network, venue_.network.clock, true);
    client_->fresh_token = [this] { return token(); };
    client_->input = lpl_input_default();
    client_->connect(token());
    connection_.reset();
    last_beat_.reset();
}

void Visitor::leave() {
    client_.reset();
}

void Visitor::update() {
    if (!client_) {
        return;
    }
    // The SDK leads by enough for a steady link, so it takes a surprise to make an input late.
    if (!venue_.calm && venue_.random.below(venue_.tick_rate) == 0) {
        stalled_turns_ = 2 + venue_.random.below(8);
    }
    if (stalled_turns_ != 0) {
        --stalled_turns_;
        return;
    }
    client_->update();
    if (client_->connected() && !connection_) {
        connection_ = venue_.conversations.size();
        venue_.conversations.emplace_back();
        ++venue_.findings.exercised["connections"];
    }
    client_->take_events();
    for (const auto& [delivery, message] : std::exchange(client_->messages, {})) {
        hear(message);
    }
    if (client_->connected()) {
        play();
    } else {
        if (connection_ && lpl_client_state(client_->handle) == LPL_STATE_CONNECTING) {
            ++venue_.findings.exercised["automatic reconnections"];
        }
        connection_.reset();
        last_beat_.reset();
    }
    // No spell of trouble lasts long enough for a client to be too slow.
    for (const lpl_reason reason : {client_->reason(), lpl_client_reconnect_reason(client_->handle)}) {
        venue_.findings.expect(reason != LPL_REASON_PROTOCOL_ERROR && reason != LPL_REASON_TOO_SLOW,
                               "player {}'s connection ended for the reason {}", player_,
                               std::to_underlying(reason));
    }
}

void Visitor::hear(const testing::Bytes& message) {
    tally_note note{};
    std::memcpy(&note, message.data(), std::min(message.size(), sizeof note));
    Findings& findings = venue_.findings;
    if (note.mark != TALLY_MARK) {
        return;
    }
    if (note.kind == TALLY_BEAT) {
        findings.expect(!last_beat_ || note.number == *last_beat_ + 1, "player {} got message {} after {}",
                        player_, note.number, last_beat_.value_or(0));
        last_beat_ = note.number;
        ++findings.exercised["messages to all"];
    } else if (note.connection == connection_) {
        // The game answers a player, so a new connection may also get answers that were for the old one.
        Conversation& own = venue_.conversations[note.connection];
        findings.expect(note.number == own.answered + 1 && message == padded_note(note),
                        "player {} got answer {} after {}, or got it changed", player_, note.number,
                        own.answered);
        own.answered = note.number;
        ++findings.exercised["messages answered"];
    }
}

void Visitor::say(uint32_t kind) {
    Conversation& own = venue_.conversations[*connection_];
    own.sent += client_->send(padded_note({TALLY_MARK, kind, *connection_, own.sent + 1})) == LPL_OK ? 1 : 0;
}

void Visitor::play() {
    Random& random = venue_.random;
    const auto about_every = [&](uint32_t tenths) {
        return !venue_.calm && random.below(venue_.tick_rate * tenths / 10) == 0;
    };
    lpl_input& input = *client_->input;
    if (venue_.calm) {
        input = lpl_input_default();
    } else if (about_every(1)) {
        const auto along_z = static_cast<float>(random.between(-1, 1));
        input = testing::walking(static_cast<float>(random.between(-1, 1)), along_z);
        input.yaw = static_cast<float>(random.below(7));
        input.jump = random.below(8) == 0;
        input.buttons = random.below(4);
        input.buttons |= random.below(16) == 0 ? TALLY_BUTTON_MINT : 0;
        input.buttons |= random.below(60) == 0 ? TALLY_BUTTON_TRAVEL : 0;
    }
    if (about_every(15)) {
        for (uint32_t count = one_of(random, {1U, 1U, 1U, 2U, 20U}); count != 0; --count) {
            say(count > 2 ? TALLY_NOTHING
                          : one_of(random, {TALLY_TRAVEL, TALLY_MINT, TALLY_MINT, TALLY_MELT, TALLY_CARRY}));
        }
    }
    if (about_every(100)) {
        say(one_of(random, {TALLY_BURST, TALLY_BULK}));
    }
    if (spectator_) {
        if (about_every(40)) {
            camera_ = {metres(random.below(TALLY_VILLAGES_ACROSS) * TALLY_SPACING_M), 0,
                       metres(random.below(TALLY_VILLAGES_ACROSS) * TALLY_SPACING_M)};
        }
        const double place[3] = {to_double(camera_.x), 0, to_double(camera_.z)};
        (void)lpl_client_set_camera(client_->handle, place);
    }
}

bool Visitor::has_all_answers() const {
    const Conversation& own = venue_.conversations[*connection_];
    return own.answered == own.sent;
}

std::string Visitor::field_fault(const Simulation& simulation, EntityView entity) const {
    const World& world = simulation.world();
    EntityId root = entity[column::id];
    while (const Attachment* attachment = world.relations().attachment_of(root)) {
        root = attachment->parent;
    }
    const bool is_own = !spectator_ && root == simulation.avatar_of(PlayerId{player_});
    lpl_field field = lpl_field_default();
    for (uint32_t handle = 0; lpl_client_field(client_->handle, handle, &field); ++handle) {
        const ColumnSpec* spec = world.schema().find(field.name);
        if (spec == nullptr || spec->place.group == ColumnGroup::dense || spec->sharing.dropped_bits != 0) {
            continue;
        }
        const bool is_sent = spec->sharing.visibility == Visibility::everyone || is_own;
        const int64_t wanted = is_sent ? value_of(world, entity, field.name) : 0;
        int64_t seen = 0;
        if (lpl_client_read_field(client_->handle, std::to_underlying(entity[column::id]), handle, &seen) !=
                LPL_OK ||
            seen != wanted) {
            return fmt::format("has {} at {} and not {}", field.name, seen, wanted);
        }
        venue_.findings.exercised["fields compared"] += wanted != 0 ? 1 : 0;
    }
    return "";
}

std::string Visitor::view_fault(const Simulation& simulation, const ReplicationSettings& settings) const {
    using testing::ServerRig;
    const EntityId avatar = simulation.avatar_of(PlayerId{player_});
    if (spectator_ != !simulation.world().find(avatar)) {
        return spectator_ ? "has an avatar" : "has no avatar";
    }
    const WideVec3 centre = spectator_ ? camera_ : simulation.world().find(avatar).position();
    // The server measures distances on a grid.
    constexpr double slack = 256;
    const auto inner = static_cast<double>(metres(settings.view_radius_m));
    const double outer = inner * (1 + settings.view_margin_percent / 100.0);
    std::map<uint64_t, lpl_entity> seen = client_->entities();
    std::string fault;
    simulation.world().for_each_chunk([&](const Chunk& chunk) {
        for (uint32_t row = 0; row < chunk.size() && fault.empty(); ++row) {
            const EntityView entity{&chunk, row};
            const uint64_t id = std::to_underlying(entity[column::id]);
            const auto found = seen.extract(id);
            const double distance = sight_distance(entity, centre);
            const std::string wrong = !found ? distance < inner - slack ? "is missing" : ""
                                      : distance > outer + slack ? "is out of range"
                                      : !ServerRig::matches(found.mapped(), entity, avatar)
                                          ? "has another place, size or health"
                                          : field_fault(simulation, entity);
            fault = wrong.empty() ? "" : fmt::format("has a view in which entity {} {}", id, wrong);
        }
    });
    return fault.empty() && !seen.empty() ? fmt::format("sees entity {}, which is gone", seen.begin()->first)
                                          : fault;
}

} // namespace lpl::test
