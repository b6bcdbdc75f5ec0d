#include "session/session_table.hpp"

#include "core/check.hpp"
#include "core/host/signal_mask.hpp"

// The "bulletproof" flavour registers a thread at its first read, so the worker pool need not know of RCU.
#include <urcu/urcu-bp.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <numeric>
#include <thread>
#include <utility>

#ifdef LPL_TSAN
#include <sanitizer/tsan_interface.h>
#endif

namespace lpl {
namespace {

/// How many sessions may wait to be freed: about 64 MiB of them. Only a reader that never ends gets near it.
constexpr uint32_t max_awaiting_free = 65'536;

// liburcu orders memory with membarrier(), in code that ThreadSanitizer does not see. These two state its
// guarantee: a callback runs after the end of every reader that began before its call_rcu().
void before_grace_period([[maybe_unused]] const SessionTable& table) {
#ifdef LPL_TSAN
    __tsan_release(const_cast<SessionTable*>(&table));
#endif
}

void after_grace_period([[maybe_unused]] const SessionTable* table) {
#ifdef LPL_TSAN
    __tsan_acquire(const_cast<SessionTable*>(table));
#endif
}

/// Left alone, liburcu would start its thread in the middle of a tick, open to the signals meant for ours.
void start_reclaimer() {
    const SignalsBlocked blocked;
    urcu_bp_get_default_call_rcu_data();
}

} // namespace

struct SessionTable::Node : rcu_head {
    Node(const ConnectionRequest& request, uint32_t slot, uint64_t serial,
         const SessionConfiguration& configuration, uint64_t now_ns)
        : rcu_head{}, session(request, slot, serial, configuration, now_ns) {}

    static void reclaim(rcu_head* head) {
        auto* node = static_cast<Node*>(head);
        SessionTable* table = node->table.load(std::memory_order_acquire);
        after_grace_period(table);
        delete node;
        table->awaiting_free_.fetch_sub(1, std::memory_order_release);
    }

    // Stored on removal, so that loading it orders the callback after all that the writer did to the session.
    std::atomic<SessionTable*> table = nullptr;
    Session session;
};

SessionTable::Reader::Reader(const SessionTable& table) : table_(table) {
    urcu_bp_read_lock();
}

SessionTable::Reader::~Reader() {
    before_grace_period(table_);
    urcu_bp_read_unlock();
}

const Session* SessionTable::Reader::find(uint32_t slot) const {
    return table_.find_published(slot);
}

SessionTable::SessionTable(uint32_t capacity)
    : owned_(capacity), published_(capacity), free_slots_(capacity) {
    std::iota(free_slots_.begin(), free_slots_.end(), 0);
    start_reclaimer();
}

SessionTable::~SessionTable() {
    for (const Node* node : owned_) {
        delete node;
    }
    while (awaiting_free_.load(std::memory_order_acquire) != 0) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

Session* SessionTable::insert(const ConnectionRequest& request, const SessionConfiguration& configuration,
                              uint64_t now_ns) {
    if (free_slots_.empty() || awaiting_free_.load(std::memory_order_relaxed) >= max_awaiting_free) {
        return nullptr;
    }
    std::ranges::pop_heap(free_slots_, std::greater{});
    const uint32_t slot = free_slots_.back();
    free_slots_.pop_back();
    slot_end_.store(std::max(slot_end(), slot + 1), std::memory_order_relaxed);
    LPL_ASSERT(owned_[slot] == nullptr && find_published(slot) == nullptr);
    owned_[slot] = new Node(request, slot, ++last_serial_, configuration, now_ns);
    return &owned_[slot]->session;
}

void SessionTable::publish(Session& session) {
    LPL_ASSERT(at(session.slot()) == &session && !is_published(session));
    published_[session.slot()].store(&session, std::memory_order_release);
}

void SessionTable::remove(const Session& session) {
    const uint32_t slot = session.slot();
    LPL_CHECK(at(slot) == &session);
    Node* node = std::exchange(owned_[slot], nullptr);
    free_slots_.push_back(slot);
    std::ranges::push_heap(free_slots_, std::greater{});
    if (published_[slot].exchange(nullptr) == nullptr) {
        delete node;
        return;
    }
    awaiting_free_.fetch_add(1, std::memory_order_relaxed);
    node->table.store(this, std::memory_order_release);
    urcu_bp_call_rcu(node, Node::reclaim);
}

Session* SessionTable::at(uint32_t slot) {
    return slot < owned_.size() && owned_[slot] != nullptr ? &owned_[slot]->session : nullptr;
}

bool SessionTable::is_published(const Session& session) const {
    return published_[session.slot()].load(std::memory_order_relaxed) == &session;
}

} // namespace lpl
