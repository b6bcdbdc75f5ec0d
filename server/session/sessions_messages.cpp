// The game's messages: what each player may send, and how the game's own wait for room.

#include "core/check.hpp"
#include "session/sessions.hpp"

#include <algorithm>

namespace lpl {

bool Sessions::charge(Session& session, const lpl_channel_message& message) {
    const uint32_t rate = settings_.upload_bytes_per_second;
    UploadBudget& budget = session.budget();
    if (message.reliable) {
        // Its bytes were charged as the channel took them.
        budget.reliable.spend(now_ns_, rate, UploadBudget::message_overhead_bytes);
        return message.kind == LPL_KIND_GAME;
    }
    if (budget.unreliable.left(now_ns_, rate) <= 0) {
        ++counters_.dropped_messages;
        ++counters_.over_budget;
        return false;
    }
    budget.unreliable.spend(now_ns_, rate, message.size + UploadBudget::message_overhead_bytes);
    return true;
}

// The client has been told that these arrived, and may have left on the strength of that.
void Sessions::keep_parting_messages(Session& session) {
    for (const bool reliable : {false, true}) {
        for (lpl_channel_message message;
             lpl_channel_peek(&session.channel(), reliable, &message) == LPL_CHANNEL_OK;
             lpl_channel_pop(&session.channel(), &message)) {
            if (parting_bytes_.size() + parting_messages_.size() * sizeof(PartingMessage) + message.size >
                (reliable ? parting_reliable_bytes : parting_unreliable_bytes)) {
                ++counters_.dropped_messages;
            } else if (charge(session, message)) {
                parting_messages_.push_back({session.player(), message.size, reliable});
                parting_bytes_.insert(parting_bytes_.end(), message.bytes, message.bytes + message.size);
            }
        }
    }
}

void Sessions::take_messages(FunctionRef<void(const Session&)> begun,
                             FunctionRef<void(PlayerId, const lpl_channel_message&)> take,
                             std::span<const PlayerId> held) {
    LPL_ASSERT(std::ranges::is_sorted(held));
    const uint8_t* next = parting_bytes_.data();
    for (const auto [player, size, reliable] : parting_messages_) {
        take(player, {std::exchange(next, next + size), size, LPL_KIND_GAME, reliable});
    }
    LPL_ASSERT(next == parting_bytes_.data() + parting_bytes_.size());
    counters_.received_messages += parting_messages_.size();
    parting_messages_.clear();
    parting_bytes_.clear();

    // Every new connection is announced, whatever the limit on messages below cuts off, so that a join and
    // its connection share a frame.
    for (const uint32_t slot : delivering_slots_) {
        Session* session = table_.at(slot);
        if (session == nullptr || !table_.is_published(*session)) {
            continue;
        }
        counters_.over_budget += session->renew_credit(now_ns_, settings_.upload_bytes_per_second) ? 0 : 1;
        if (!std::ranges::binary_search(held, session->player()) && session->announce(tick_)) {
            begun(*session);
        }
    }

    size_t bytes = 0;
    const auto start = static_cast<size_t>(
        std::upper_bound(delivering_slots_.begin(), delivering_slots_.end(), first_reader_) -
        delivering_slots_.begin());
    for (size_t visited = 0; visited < delivering_slots_.size() && bytes < message_bytes_per_tick;
         ++visited) {
        const uint32_t slot = delivering_slots_[(start + visited) % delivering_slots_.size()];
        Session* session = table_.at(slot);
        if (session == nullptr || !table_.is_published(*session) || !session->is_announced()) {
            continue;
        }
        // Reading makes room for fragments that were held, which are then acknowledged.
        slot_states_[slot].may_send = true;
        // Unreliable messages go first, since a malformed reliable one ends the session.
        for (const bool reliable : {false, true}) {
            lpl_channel_message message;
            lpl_channel_result peeked = LPL_CHANNEL_OK;
            for (uint32_t count = 0;
                 count < messages_per_session &&
                 (peeked = lpl_channel_peek(&session->channel(), reliable, &message)) == LPL_CHANNEL_OK;
                 ++count) {
                if (charge(*session, message)) {
                    take(session->player(), message);
                    ++counters_.received_messages;
                }
                bytes += message.size;
                lpl_channel_pop(&session->channel(), &message);
            }
            if (peeked == LPL_CHANNEL_MALFORMED) {
                kick(session->player(), LPL_CLOSE_PROTOCOL_ERROR);
            }
        }
        first_reader_ = bytes >= message_bytes_per_tick ? slot : first_reader_;
    }
}

void Sessions::keep_budget(Session& session) {
    (void)session.renew_credit(now_ns_, settings_.upload_bytes_per_second);
    kept_budgets_[session.player()] = session.budget();
}

void Sessions::resume_budget(Session& session) {
    if (const auto kept = kept_budgets_.extract(session.player())) {
        session.budget() = kept.mapped();
    }
    session.budget().connections.spend(now_ns_, UploadBudget::connections_per_second, 1);
}

bool Sessions::may_connect(PlayerId player) {
    const auto playing = established_.find(player);
    const auto kept = kept_budgets_.find(player);
    const UploadBudget budget = playing != established_.end() ? playing->second->budget()
                                : kept != kept_budgets_.end() ? kept->second
                                                              : UploadBudget{};
    return budget.connections.left(now_ns_, UploadBudget::connections_per_second) > 0;
}

void Sessions::forget_full_budgets() {
    if (now_ns_ - budgets_swept_ns_ >= ns_per_second) {
        budgets_swept_ns_ = now_ns_;
        std::erase_if(kept_budgets_, [&](const auto& kept) { return kept.second.is_full(now_ns_); });
    }
}

lpl_channel_result Sessions::enqueue(Session& session, bool reliable, std::span<const uint8_t> bytes) {
    const lpl_channel_message message{bytes.data(),
                                      static_cast<uint32_t>(std::min<size_t>(bytes.size(), UINT32_MAX)),
                                      LPL_KIND_GAME, reliable};
    const lpl_channel_result result =
        lpl_channel_send(&session.channel(), &message, settings_.max_queued_bytes);
    slot_states_[session.slot()].may_send = true;
    counters_.sent_messages += result == LPL_CHANNEL_OK ? 1 : 0;
    return result;
}

SendResult Sessions::send_message(PlayerId player, bool reliable, std::span<const uint8_t> bytes) {
    const auto found = established_.find(player);
    if (found == established_.end()) {
        return SendResult::not_connected;
    }
    switch (reliable && backlog_.has(player) ? LPL_CHANNEL_FULL : enqueue(*found->second, reliable, bytes)) {
    case LPL_CHANNEL_OK:
        return SendResult::queued;
    case LPL_CHANNEL_TOO_LARGE:
        return SendResult::too_large;
    default:
        ++counters_.refused_messages;
        return SendResult::full;
    }
}

void Sessions::send_unreliable(Session& session, std::span<const uint8_t> bytes) {
    LPL_ASSERT(session_of(session.player()) == &session);
    const lpl_channel_result result = enqueue(session, false, bytes);
    counters_.refused_messages += result != LPL_CHANNEL_OK && result != LPL_CHANNEL_TOO_LARGE ? 1 : 0;
}

void Sessions::send_reliable(std::span<const PlayerId> players, std::span<const uint8_t> bytes) {
    LPL_CHECK(bytes.size() <= LPL_CHANNEL_MAX_RELIABLE_BYTES);
    backlogged_.clear();
    for (const PlayerId player : players) {
        if (backlog_.has(player) || enqueue(*established_.at(player), true, bytes) != LPL_CHANNEL_OK) {
            backlogged_.push_back(player);
        }
    }
    backlog_.add(backlogged_, bytes, now_ns_);
}

// A gap in a client's messages would be worse than the end of its connection.
void Sessions::drain_backlog() {
    backlog_.drain([&](PlayerId player, ByteView bytes) {
        return enqueue(*established_.at(player), true, bytes) == LPL_CHANNEL_OK;
    });
    backlog_.evict(now_ns_, settings_.max_backlog_bytes, [&](PlayerId player) {
        ++counters_.refused_messages;
        kick(player, LPL_CLOSE_TOO_SLOW);
    });
}

} // namespace lpl
