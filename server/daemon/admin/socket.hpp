#pragma once

#include "core/function_ref.hpp"
#include "core/host/descriptor.hpp"
#include "daemon/admin/task_queue.hpp"
#include "daemon/output/report.hpp"

#include <memory>

namespace lpl {

/// Empty while the answer is not ready.
using AdminAnswer = std::optional<Result<Report>>;

struct AdminRequest {
    /// The command, and its arguments.
    std::vector<std::string> words;
    /// A command that has no answer yet sets this function, which is then called after each tick until it
    /// answers.
    std::function<AdminAnswer()> later{};
};

/// A `ctl` command, bound to the function that answers it.
struct AdminCommand {
    std::string_view name;
    /// As in a usage line.
    std::string_view arguments;
    size_t least_arguments = 0;
    size_t most_arguments = 0;
    std::function<AdminAnswer(AdminRequest&)> answer;
};

using AdminCommands = std::vector<AdminCommand>;

/// Takes the requests of `lplserverd ctl` between ticks, and never waits for a client. Another thread turns
/// the answers into text.
///
/// A request is "text" or "json" and then its words, each ended by a zero byte, up to the end of the stream.
/// An answer is "ok" or "error", a line end, what is to be printed, and a zero byte.
class AdminSocket {
public:
    /// The most clients that have not yet sent a whole request. One more drops the oldest of them.
    static constexpr size_t max_silent_clients = 64;
    /// The most clients that have sent a request. One more drops the client that has left its answer unread
    /// the longest, or else waits to be accepted.
    static constexpr size_t max_clients = 64;
    static constexpr size_t max_request_bytes = 4096;
    static constexpr size_t max_path_bytes = 107;

    /// Replaces a stale socket at `path` that nobody listens on. Any other file there is an error.
    [[nodiscard]] static Result<std::unique_ptr<AdminSocket>> open(const std::string& path);
    ~AdminSocket();

    void serve(uint64_t now_ns, FunctionRef<AdminAnswer(AdminRequest&)> answer);
    /// The last serve() before a stop. It waits for the thread that turns answers into text.
    void finish(uint64_t now_ns, FunctionRef<AdminAnswer(AdminRequest&)> answer);

private:
    struct Client {
        Descriptor socket;
        /// When the client is dropped, unless by then its request has come, or later more of its answer has
        /// gone.
        uint64_t deadline_ns;
        std::string received{};
        std::optional<AdminRequest> request{};
        bool json = false;
        std::optional<Pending<std::string>> text{};
        size_t sent_bytes = 0;
    };

    AdminSocket(std::string path, Descriptor listener)
        : path_(std::move(path)), listener_(std::move(listener)) {}
    /// These two return false when the client is to be dropped.
    [[nodiscard]] static bool receive(Client& client);
    [[nodiscard]] bool advance(Client& client, uint64_t now_ns,
                               FunctionRef<AdminAnswer(AdminRequest&)> answer);
    /// Whether another request can be served, which may take dropping a client.
    [[nodiscard]] bool make_room(uint64_t now_ns);
    void drop_oldest_if_too_many_are_silent();

    std::string path_;
    Descriptor listener_;
    std::vector<Client> clients_;
    TaskQueue writer_;
};

/// The client's side. It waits for as long as the command takes, but only `timeout_seconds` for a daemon that
/// answers nothing at all, unless that is 0.
[[nodiscard]] Result<std::string> ask_daemon(const std::string& path, std::span<const std::string> words,
                                             bool json, uint32_t timeout_seconds = 10);

} // namespace lpl
