#pragma once

#include "core/function_ref.hpp"
#include "core/host/descriptor.hpp"
#include "plugin_host/adapter/picture.hpp"
#include "plugin_host/instance.hpp"

#include <array>
#include <mutex>

/// What passes between a host and one adapter's thread.
///
/// The host's side only ever tries the lock, and leaves for its next turn whatever it could not hand over. Of
/// three pictures, the host fills one, the adapter holds one, and the newest lies between them.
struct lpl_adapter {
public:
    struct View {
        /// In metres. Without a centre, the view follows the avatar.
        std::optional<std::array<double, 3>> centre;
        /// 0 for the view radius.
        double radius = 0;
        uint32_t contents = LPL_CONTENT_MESSAGES | LPL_CONTENT_TOUCHES;
    };

    using MessageSink = lpl::FunctionRef<bool(lpl_delivery delivery, std::span<const uint8_t> bytes)>;

    /// Takes over an eventfd.
    lpl_adapter(lpl_instance& plugin, int wake_descriptor)
        : plugin_(plugin), wake_descriptor_(wake_descriptor) {}

    [[nodiscard]] lpl_instance& plugin() const { return plugin_; }

    // For the host's thread. None waits.

    /// Nothing until the adapter has supplied an input. A press is given at least once, however short.
    [[nodiscard]] std::optional<lpl_input> take_input();
    /// Hands over what the adapter has sent, until the sink refuses one, which is kept.
    void take_messages(MessageSink sink);
    /// As of the latest publish().
    [[nodiscard]] const View& view() const { return host_.view; }
    [[nodiscard]] bool wants(uint32_t content) const { return (host_.view.contents & content) != 0; }
    /// Ignores a notice of a kind that the adapter has not asked for.
    void note(const lpl_notice& notice);
    /// Ends the host's turn. `extract` is called once for each picture that the adapter asks for, and says
    /// whether it made one.
    void publish(lpl::FunctionRef<bool(lpl::Picture&)> extract);
    void ask_to_stop();
    /// Whether take_messages() has more to give. It may wait.
    [[nodiscard]] bool has_messages();
    /// Set once the adapter has quit: to the cause, or to nothing if there was no failure.
    [[nodiscard]] const std::string* quit_cause() const { return has_quit_ ? &quit_cause_ : nullptr; }

    // For the adapter's threads.

    [[nodiscard]] const lpl_picture* next_picture(uint32_t timeout_ms);
    [[nodiscard]] bool is_stopping() const { return stopping_; }
    void look(const std::optional<std::array<double, 3>>& centre, double radius);
    void ask_for(uint32_t contents);
    void quit(std::string_view cause);
    void supply_input(const lpl_input& input);
    [[nodiscard]] bool supply_message(lpl_delivery delivery, std::span<const uint8_t> bytes);

private:
    struct Message {
        lpl_delivery delivery;
        std::vector<uint8_t> bytes;
    };

    struct Controls {
        std::optional<lpl_input> input;
        uint64_t supplied_ns = 0;
    };

    void wake() const;
    /// False if there is no new picture that has waited for at most this many of the host's turns.
    bool take_picture(uint64_t max_age);

    lpl_instance& plugin_;
    lpl::Descriptor wake_descriptor_;
    std::atomic<bool> stopping_ = false;
    /// These two tell the host that pictures are wanted.
    std::atomic<bool> waiting_ = false;
    std::atomic<bool> asked_ = false;
    std::atomic<bool> has_quit_ = false;
    std::string quit_cause_;

    struct {
        lpl::Picture picture;
        lpl::Notices notices;
        View view;
        Controls controls;
        std::deque<Message> messages;
    } host_;

    std::mutex mutex_;
    struct {
        lpl::Picture picture;
        /// How many of the host's turns the picture has waited. Nothing once it has been taken.
        std::optional<uint64_t> age;
        lpl::Notices notices;
        View view;
        Controls controls;
        uint32_t pressed = 0;
        bool jumped = false;
        bool blinked = false;
        std::deque<Message> messages;
        size_t message_bytes = 0;
    } shared_;

    struct {
        lpl::Picture picture;
        lpl::Notices notices;
        lpl_picture view{};
    } taken_;
};
