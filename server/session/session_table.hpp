#pragma once

#include "session/session.hpp"

#include <atomic>
#include <vector>

namespace lpl {

/// Sessions by slot, under read-copy-update. One thread changes the table and never waits: what it removes is
/// freed by liburcu's own thread, once no reader can still hold it. Readers take no lock and need no set-up.
class SessionTable {
public:
    /// Keeps every session that it finds alive until it ends. It must end on the thread that began it.
    class Reader {
    public:
        explicit Reader(const SessionTable& table);
        Reader(const Reader&) = delete;
        Reader& operator=(const Reader&) = delete;
        ~Reader();

        /// Null unless the slot holds a published session.
        [[nodiscard]] const Session* find(uint32_t slot) const;

    private:
        const SessionTable& table_;
    };

    /// A Reader for a thread that sends to the sessions, and so changes them. Session says which calls any
    /// thread may make.
    class Editor {
    public:
        explicit Editor(SessionTable& table) : table_(table), guard_(table) {}

        [[nodiscard]] Session* find(uint32_t slot) const { return table_.find_published(slot); }

    private:
        SessionTable& table_;
        Reader guard_;
    };

    explicit SessionTable(uint32_t capacity);
    SessionTable(const SessionTable&) = delete;
    SessionTable& operator=(const SessionTable&) = delete;
    /// Waits until the last session is freed, so no Reader may outlive the table.
    ~SessionTable();

    [[nodiscard]] uint32_t capacity() const { return static_cast<uint32_t>(owned_.size()); }
    /// No slot from here up has ever been used. The lowest free slot is used first, so this stays near the
    /// largest number of sessions at one time.
    [[nodiscard]] uint32_t slot_end() const { return slot_end_.load(std::memory_order_relaxed); }

    // The rest is for the one thread that changes the table.

    /// Makes a session that readers do not see yet. Null if the table is full, or if a stuck reader holds up
    /// the freeing of too many.
    [[nodiscard]] Session* insert(const ConnectionRequest& request, const SessionConfiguration& configuration,
                                  uint64_t now_ns);
    void publish(Session& session);
    /// The slot is free at once, and `session` must not be touched again.
    void remove(const Session& session);

    /// Published or not. Null for a slot that is free or out of range.
    [[nodiscard]] Session* at(uint32_t slot);
    [[nodiscard]] bool is_published(const Session& session) const;

private:
    struct Node;

    [[nodiscard]] Session* find_published(uint32_t slot) const {
        return slot < published_.size() ? published_[slot].load(std::memory_order_acquire) : nullptr;
    }

    std::vector<Node*> owned_;
    std::vector<std::atomic<Session*>> published_;
    std::vector<uint32_t> free_slots_; // A heap with the lowest in front.
    uint64_t last_serial_ = 0;
    std::atomic<uint32_t> slot_end_ = 0;
    std::atomic<uint32_t> awaiting_free_ = 0;
};

} // namespace lpl
