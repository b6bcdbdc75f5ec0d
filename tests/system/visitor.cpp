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

// To the nearest point. An avatar that hibernates while it waits for a page is still seen.
double sight_distance(EntityView entity, WideVec3 centre) {
    const uint32_t traits = entity[column::traits];
    if ((traits & trait::always_visible) != 0) {
        return 0;
    }
    if ((traits & (trait::hibernated | trait::character)) == trait::hibernated) {
        return INFINITY;
    }
    const Box body = entity.box();
    const auto way = [&](int axis) {
        return static_cast<double>(std::clamp(centre[axis], body.min[axis], body.max[axis]) - centre[axis]);
    };
    return std::hypot(way(axis_x), way(axis_y), way(axis_z));
}

// The server measures distances on a grid, and may take 250 ms to notice that a body has crossed the border.
double sight_slack(EntityView entity) {
    const Vec3 velocity = entity.velocity();
    const double speed =
        std::hypot(to_double(velocity[axis_x]), to_double(velocity[axis_y]), to_double(velocity[axis_z]));
    return (0.125 + speed / 4) * 65536;
}

// A body that moves is dead-reckoned, within a tolerance that grows with its distance.
bool has_same_body(const lpl_entity& seen, EntityView entity, EntityId avatar, double distance) {
    const bool is_own = entity[column::id] == avatar;
    const bool is_exact = is_own || (entity[column::traits] & trait::fixed) != 0;
    const bool is_asleep = (entity[column::motion] & motion::asleep) != 0 && entity.velocity() == Vec3{};
    const double tolerance = (distance < 10.0 * 65536 ? 0.017 : 0.15) * 65536;
    bool same = seen.health == entity[column::health] && seen.is_own_avatar == is_own;
    for (int axis = 0; axis < 3; ++axis) {
        const int64_t place = entity.position()[axis];
        const int64_t got = seen.position_q16[axis];
        same = same && seen.half_size[axis] == static_cast<float>(to_double(entity.half_size()[axis])) &&
               (is_exact    ? got == place
                : is_asleep ? got == ((place + 64) & ~int64_t{127})
                            : static_cast<double>(std::abs(got - place)) <= tolerance);
    }
    return same;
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
        look_for_leaks();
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

bool Visitor::is_veiled(int64_t veil) const {
    const int64_t group = spectator_ ? 0 : static_cast<int64_t>(1 + player_ % 2);
    return veil > TALLY_VEIL_ONLY_TO_GROUP ? group != veil - TALLY_VEIL_ONLY_TO_GROUP
           : veil > TALLY_VEIL_FROM_GROUP  ? group == veil - TALLY_VEIL_FROM_GROUP
                                           : veil == static_cast<int64_t>(player_);
}

// By the game's own field, and not by the server's rules, which are what is tested.
bool Visitor::is_hidden(const Simulation& simulation, EntityView entity) const {
    const World& world = simulation.world();
    if (is_veiled(value_of(world, entity, "coin.veil"))) {
        return true;
    }
    const Attachment* attachment = world.relations().attachment_of(entity[column::id]);
    const EntityView parent = attachment != nullptr ? world.find(attachment->parent) : EntityView{};
    return parent && is_hidden(simulation, parent);
}

// The game sets a coin's veil in the tick that hides the coin. So whatever the trouble, no client ever reads
// a veil that is against it.
void Visitor::look_for_leaks() const {
    uint32_t handle = 0;
    if (lpl_client_find_field(client_->handle, "coin.veil", &handle) != LPL_OK) {
        return;
    }
    lpl_entity entity = lpl_entity_default();
    for (size_t index = 0; lpl_client_entity(client_->handle, index, &entity); ++index) {
        int64_t veil = 0;
        if (lpl_client_read_field(client_->handle, entity.id, handle, &veil) == LPL_OK && veil != 0) {
            venue_.findings.expect(!is_veiled(veil), "player {} was sent entity {}, which has the veil {}",
                                   player_, entity.id, veil);
        }
    }
}

bool Visitor::has_bytes(uint64_t id, uint32_t handle, std::span<const uint8_t> wanted) const {
    const void* bytes = nullptr;
    size_t byte_count = 0;
    return lpl_client_read_bytes(client_->handle, id, handle, &bytes, &byte_count) == LPL_OK &&
           std::ranges::equal(std::span(static_cast<const uint8_t*>(bytes), byte_count), wanted);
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
        if (field.type == LPL_FIELD_TYPE_TEXT || field.type == LPL_FIELD_TYPE_ARRAY) {
            const std::span<const uint8_t> bytes =
                wanted != 0 ? world.blobs().get(static_cast<BlobId>(wanted)) : std::span<const uint8_t>();
            if (!has_bytes(std::to_underlying(entity[column::id]), handle, bytes)) {
                return fmt::format("has other bytes in {}", field.name);
            }
            const char* what = field.type == LPL_FIELD_TYPE_TEXT ? "texts compared" : "arrays compared";
            venue_.findings.exercised[what] += wanted != 0 ? 1 : 0;
            continue;
        }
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
    const EntityId avatar = simulation.avatar_of(PlayerId{player_});
    if (spectator_ != !simulation.world().find(avatar)) {
        return spectator_ ? "has an avatar" : "has no avatar";
    }
    const WideVec3 centre = spectator_ ? camera_ : simulation.world().find(avatar).position();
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
            const double slack = sight_slack(entity);
            const bool hidden = is_hidden(simulation, entity);
            venue_.findings.exercised["hidden entities in range"] += hidden && distance < inner ? 1 : 0;
            const std::string wrong = !found   ? !hidden && distance < inner - slack ? "is missing" : ""
                                      : hidden ? "should be hidden"
                                      : distance > outer + slack ? "is out of range"
                                      : !has_same_body(found.mapped(), entity, avatar, distance)
                                          ? "has another place, size or health"
                                          : field_fault(simulation, entity);
            fault = wrong.empty() ? "" : fmt::format("has a view in which entity {} {}", id, wrong);
        }
    });
    return fault.empty() && !seen.empty() ? fmt::format("sees entity {}, which is gone", seen.begin()->first)
                                          : fault;
}

} // namespace lpl::test
