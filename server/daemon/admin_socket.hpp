#pragma once

#include "core/descriptor.hpp"
#include "core/function_ref.hpp"
#include "daemon/report.hpp"

#include <memory>

namespace lpl {

struct AdminRequest {
    /// The command, and its arguments.
    std::vector<std::string> words;
    /// For one that is asked again: what its first turn left here.
    std::optional<uint64_t> ticket{};
};

/// Nothing has the request asked again after the next tick.
using AdminAnswer = std::optional<Result<Report>>;

/// Takes the requests of `lplserverd ctl` between ticks, and never waits for a client.
///
/// A request is "text" or "json" and then its words, each ended by a zero byte, up to the end of the stream.
/// An answer is "ok" or "error", a line end, and what is to be printed.
class AdminSocket {
public:
    static constexpr size_t max_clients = 16;
    static constexpr size_t max_request_bytes = 4096;
    static constexpr size_t max_path_bytes = 107;

    /// It takes the place of a socket that nobody listens on, and of nothing else.
    [[nodiscard]] static Result<std::unique_ptr<AdminSocket>> open(const std::string& path);
    ~AdminSocket();

    void serve(uint64_t now_ns, FunctionRef<AdminAnswer(AdminRequest&)> answer);

private:
    struct Client {
        Descriptor socket;
        /// For its request to have come, and then for its answer to have gone.
        uint64_t deadline_ns;
        std::string received{};
        std::optional<AdminRequest> request{};
        bool json = false;
        std::optional<std::string> unsent{};
    };

    AdminSocket(std::string path, Descriptor listener)
        : path_(std::move(path)), listener_(std::move(listener)) {}
    /// Each says whether the client is still of interest.
    [[nodiscard]] static bool receive(Client& client);
    [[nodiscard]] static bool advance(Client& client, uint64_t now_ns,
                                      FunctionRef<AdminAnswer(AdminRequest&)> answer);

    std::string path_;
    Descriptor listener_;
    std::vector<Client> clients_;
};

/// The client's side. It waits for as long as the daemon takes.
[[nodiscard]] Result<std::string> ask_daemon(const std::string& path, std::span<const std::string> words,
                                             bool json);

} // namespace lpl
