// The types and functions of WASI 0.2. This crate and the tool each include the file, with macros
// of their own: here they define and dispatch, and there they check a component's imports.

resources! {
    /// Why a stream failed.
    IoError = "wasi:io/error@0.2#error",
    /// Something that a guest can wait for.
    Pollable = "wasi:io/poll@0.2#pollable",
    /// Bytes that a guest reads.
    InputStream = "wasi:io/streams@0.2#input-stream",
    /// Where a guest writes bytes.
    OutputStream = "wasi:io/streams@0.2#output-stream",
    /// Shows that an input is a terminal.
    TerminalInput = "wasi:cli/terminal-input@0.2#terminal-input",
    /// Shows that an output is a terminal.
    TerminalOutput = "wasi:cli/terminal-output@0.2#terminal-output",
    /// An open file or directory.
    Descriptor = "wasi:filesystem/types@0.2#descriptor",
    /// The entries of a directory that are yet to be read.
    DirectoryEntryStream = "wasi:filesystem/types@0.2#directory-entry-stream",
    /// The addresses that a guest has been granted.
    Network = "wasi:sockets/network@0.2#network",
    /// The addresses that a name has.
    ResolveAddressStream = "wasi:sockets/ip-name-lookup@0.2#resolve-address-stream",
    /// A TCP socket.
    TcpSocket = "wasi:sockets/tcp@0.2#tcp-socket",
    /// A UDP socket.
    UdpSocket = "wasi:sockets/udp@0.2#udp-socket",
    /// What a UDP socket receives.
    IncomingDatagramStream = "wasi:sockets/udp@0.2#incoming-datagram-stream",
    /// What a UDP socket sends.
    OutgoingDatagramStream = "wasi:sockets/udp@0.2#outgoing-datagram-stream",
}

records! {
    Datetime { seconds: u64, nanoseconds: u32 }
    DescriptorStat {
        type_: DescriptorType, link_count: u64, size: u64,
        data_access_timestamp: Option<Datetime>,
        data_modification_timestamp: Option<Datetime>,
        status_change_timestamp: Option<Datetime>
    }
    DirectoryEntry { type_: DescriptorType, name: String }
    MetadataHashValue { lower: u64, upper: u64 }
    Ipv4SocketAddress { port: u16, address: (u8, u8, u8, u8) }
    Ipv6SocketAddress { port: u16, flow_info: u32, address: Ipv6Address, scope_id: u32 }
    IncomingDatagram { data: Vec<u8>, remote_address: IpSocketAddress }
    OutgoingDatagram { data: Vec<u8>, remote_address: Option<IpSocketAddress> }
}

pub type Ipv6Address = (u16, u16, u16, u16, u16, u16, u16, u16);

variants! {
    StreamError { LastOperationFailed(IoError), Closed }
    DescriptorType {
        Unknown, BlockDevice, CharacterDevice, Directory, Fifo, SymbolicLink, RegularFile, Socket
    }
    NewTimestamp { NoChange, Now, Timestamp(Datetime) }
    Advice { Normal, Sequential, Random, WillNeed, DontNeed, NoReuse }
    FileError {
        Access, WouldBlock, Already, BadDescriptor, Busy, Deadlock, Quota, Exist, FileTooLarge,
        IllegalByteSequence, InProgress, Interrupted, Invalid, Io, IsDirectory, Loop, TooManyLinks,
        MessageSize, NameTooLong, NoDevice, NoEntry, NoLock, InsufficientMemory, InsufficientSpace,
        NotDirectory, NotEmpty, NotRecoverable, Unsupported, NoTty, NoSuchDevice, Overflow,
        NotPermitted, Pipe, ReadOnly, InvalidSeek, TextFileBusy, CrossDevice
    }
    NetError {
        Unknown, AccessDenied, NotSupported, InvalidArgument, OutOfMemory, Timeout,
        ConcurrencyConflict, NotInProgress, WouldBlock, InvalidState, NewSocketLimit,
        AddressNotBindable, AddressInUse, RemoteUnreachable, ConnectionRefused, ConnectionReset,
        ConnectionAborted, DatagramTooLarge, NameUnresolvable, TemporaryResolverFailure,
        PermanentResolverFailure
    }
    IpAddressFamily { Ipv4, Ipv6 }
    IpAddress { Ipv4((u8, u8, u8, u8)), Ipv6(Ipv6Address) }
    IpSocketAddress { Ipv4(Ipv4SocketAddress), Ipv6(Ipv6SocketAddress) }
    ShutdownType { Receive, Send, Both }
}

flags! {
    DescriptorFlags {
        READ, WRITE, FILE_INTEGRITY_SYNC, DATA_INTEGRITY_SYNC, REQUESTED_WRITE_SYNC, MUTATE_DIRECTORY
    }
    PathFlags { SYMLINK_FOLLOW }
    OpenFlags { CREATE, DIRECTORY, EXCLUSIVE, TRUNCATE }
}

pub type Streamed<T = ()> = Result<T, StreamError>;
pub type Filed<T = ()> = Result<T, FileError>;
pub type Netted<T = ()> = Result<T, NetError>;
pub type In = Borrow<InputStream>;
pub type Out = Borrow<OutputStream>;
pub type File = Borrow<Descriptor>;
pub type Net = Borrow<Network>;
pub type Tcp = Borrow<TcpSocket>;
pub type Udp = Borrow<UdpSocket>;

// Each row has an interface, a name in it, and the function of the module that implements it.
functions! {
    poll {
        "io/poll" "[method]pollable.ready" ready(this: Borrow<Pollable>) -> bool;
        "io/poll" "[method]pollable.block" block(this: Borrow<Pollable>) -> ();
        "io/poll" "poll" poll(list: Vec<Borrow<Pollable>>) -> Vec<u32>;
    }
    input {
        "io/streams" "[method]input-stream.read" read(this: In, most: u64) -> Streamed<Vec<u8>>;
        "io/streams" "[method]input-stream.blocking-read" blocking_read(this: In, most: u64) -> Streamed<Vec<u8>>;
        "io/streams" "[method]input-stream.skip" skip(this: In, most: u64) -> Streamed<u64>;
        "io/streams" "[method]input-stream.blocking-skip" blocking_skip(this: In, most: u64) -> Streamed<u64>;
        "io/streams" "[method]input-stream.subscribe" subscribe(this: In) -> Pollable;
        "io/error" "[method]error.to-debug-string" describe(this: Borrow<IoError>) -> String;
    }
    output {
        "io/streams" "[method]output-stream.check-write" check_write(this: Out) -> Streamed<u64>;
        "io/streams" "[method]output-stream.write" write(this: Out, bytes: Vec<u8>) -> Streamed;
        "io/streams" "[method]output-stream.blocking-write-and-flush" blocking_write(this: Out, bytes: Vec<u8>) -> Streamed;
        "io/streams" "[method]output-stream.flush" flush(this: Out) -> Streamed;
        "io/streams" "[method]output-stream.blocking-flush" blocking_flush(this: Out) -> Streamed;
        "io/streams" "[method]output-stream.subscribe" subscribe(this: Out) -> Pollable;
        "io/streams" "[method]output-stream.write-zeroes" write_zeroes(this: Out, count: u64) -> Streamed;
        "io/streams" "[method]output-stream.blocking-write-zeroes-and-flush" blocking_write_zeroes(this: Out, count: u64) -> Streamed;
        "io/streams" "[method]output-stream.splice" splice(this: Out, from: In, most: u64) -> Streamed<u64>;
        "io/streams" "[method]output-stream.blocking-splice" blocking_splice(this: Out, from: In, most: u64) -> Streamed<u64>;
    }
    process {
        "cli/environment" "get-environment" environment() -> Vec<(String, String)>;
        "cli/environment" "get-arguments" arguments() -> Vec<String>;
        "cli/environment" "initial-cwd" initial_cwd() -> Option<String>;
        "cli/exit" "exit" exit(status: Result<(), ()>) -> ();
        "cli/exit" "exit-with-code" exit_with_code(code: u8) -> ();
        "cli/stdin" "get-stdin" stdin() -> InputStream;
        "cli/stdout" "get-stdout" stdout() -> OutputStream;
        "cli/stderr" "get-stderr" stderr() -> OutputStream;
        "cli/terminal-stdin" "get-terminal-stdin" terminal_stdin() -> Option<TerminalInput>;
        "cli/terminal-stdout" "get-terminal-stdout" terminal_stdout() -> Option<TerminalOutput>;
        "cli/terminal-stderr" "get-terminal-stderr" terminal_stderr() -> Option<TerminalOutput>;
        "random/random" "get-random-bytes" random_bytes(count: u64) -> Vec<u8>;
        "random/random" "get-random-u64" random_u64() -> u64;
        "random/insecure" "get-insecure-random-bytes" insecure_bytes(count: u64) -> Vec<u8>;
        "random/insecure" "get-insecure-random-u64" insecure_u64() -> u64;
        "random/insecure-seed" "insecure-seed" insecure_seed() -> (u64, u64);
    }
    clocks {
        "clocks/monotonic-clock" "now" monotonic_now() -> u64;
        "clocks/monotonic-clock" "resolution" monotonic_resolution() -> u64;
        "clocks/monotonic-clock" "subscribe-instant" subscribe_instant(when: u64) -> Pollable;
        "clocks/monotonic-clock" "subscribe-duration" subscribe_duration(nanos: u64) -> Pollable;
        "clocks/wall-clock" "now" wall_now() -> Datetime;
        "clocks/wall-clock" "resolution" wall_resolution() -> Datetime;
    }
    files {
        "filesystem/preopens" "get-directories" directories() -> Vec<(Descriptor, String)>;
        "filesystem/types" "filesystem-error-code" error_code(error: Borrow<IoError>) -> Option<FileError>;
        "filesystem/types" "[method]descriptor.read-via-stream" read_via_stream(this: File, offset: u64) -> Filed<InputStream>;
        "filesystem/types" "[method]descriptor.write-via-stream" write_via_stream(this: File, offset: u64) -> Filed<OutputStream>;
        "filesystem/types" "[method]descriptor.append-via-stream" append_via_stream(this: File) -> Filed<OutputStream>;
        "filesystem/types" "[method]descriptor.advise" advise(this: File, offset: u64, length: u64, advice: Advice) -> Filed;
        "filesystem/types" "[method]descriptor.sync-data" sync_data(this: File) -> Filed;
        "filesystem/types" "[method]descriptor.get-flags" get_flags(this: File) -> Filed<DescriptorFlags>;
        "filesystem/types" "[method]descriptor.get-type" get_type(this: File) -> Filed<DescriptorType>;
        "filesystem/types" "[method]descriptor.set-size" set_size(this: File, size: u64) -> Filed;
        "filesystem/types" "[method]descriptor.set-times" set_times(this: File, accessed: NewTimestamp, modified: NewTimestamp) -> Filed;
        "filesystem/types" "[method]descriptor.read" read(this: File, most: u64, offset: u64) -> Filed<(Vec<u8>, bool)>;
        "filesystem/types" "[method]descriptor.write" write(this: File, bytes: Vec<u8>, offset: u64) -> Filed<u64>;
        "filesystem/types" "[method]descriptor.read-directory" read_directory(this: File) -> Filed<DirectoryEntryStream>;
        "filesystem/types" "[method]descriptor.sync" sync(this: File) -> Filed;
        "filesystem/types" "[method]descriptor.create-directory-at" create_directory_at(this: File, path: String) -> Filed;
        "filesystem/types" "[method]descriptor.stat" stat(this: File) -> Filed<DescriptorStat>;
        "filesystem/types" "[method]descriptor.stat-at" stat_at(this: File, how: PathFlags, path: String) -> Filed<DescriptorStat>;
        "filesystem/types" "[method]descriptor.set-times-at" set_times_at(this: File, how: PathFlags, path: String, accessed: NewTimestamp, modified: NewTimestamp) -> Filed;
        "filesystem/types" "[method]descriptor.link-at" link_at(this: File, how: PathFlags, old: String, to: File, new: String) -> Filed;
        "filesystem/types" "[method]descriptor.open-at" open_at(this: File, how: PathFlags, path: String, open: OpenFlags, wanted: DescriptorFlags) -> Filed<Descriptor>;
        "filesystem/types" "[method]descriptor.readlink-at" readlink_at(this: File, path: String) -> Filed<String>;
        "filesystem/types" "[method]descriptor.remove-directory-at" remove_directory_at(this: File, path: String) -> Filed;
        "filesystem/types" "[method]descriptor.rename-at" rename_at(this: File, old: String, to: File, new: String) -> Filed;
        "filesystem/types" "[method]descriptor.symlink-at" symlink_at(this: File, target: String, path: String) -> Filed;
        "filesystem/types" "[method]descriptor.unlink-file-at" unlink_file_at(this: File, path: String) -> Filed;
        "filesystem/types" "[method]descriptor.is-same-object" is_same_object(this: File, other: File) -> bool;
        "filesystem/types" "[method]descriptor.metadata-hash" metadata_hash(this: File) -> Filed<MetadataHashValue>;
        "filesystem/types" "[method]descriptor.metadata-hash-at" metadata_hash_at(this: File, how: PathFlags, path: String) -> Filed<MetadataHashValue>;
        "filesystem/types" "[method]directory-entry-stream.read-directory-entry" next_entry(this: Borrow<DirectoryEntryStream>) -> Filed<Option<DirectoryEntry>>;
    }
    network {
        "sockets/instance-network" "instance-network" instance_network() -> Network;
        "sockets/network" "network-error-code" error_code(error: Borrow<IoError>) -> Option<NetError>;
        "sockets/ip-name-lookup" "resolve-addresses" resolve(network: Net, name: String) -> Netted<ResolveAddressStream>;
        "sockets/ip-name-lookup" "[method]resolve-address-stream.resolve-next-address" next_address(this: Borrow<ResolveAddressStream>) -> Netted<Option<IpAddress>>;
        "sockets/ip-name-lookup" "[method]resolve-address-stream.subscribe" subscribe(this: Borrow<ResolveAddressStream>) -> Pollable;
    }
    tcp {
        "sockets/tcp-create-socket" "create-tcp-socket" create(family: IpAddressFamily) -> Netted<TcpSocket>;
        "sockets/tcp" "[method]tcp-socket.start-bind" start_bind(this: Tcp, network: Net, address: IpSocketAddress) -> Netted;
        "sockets/tcp" "[method]tcp-socket.finish-bind" finish_bind(this: Tcp) -> Netted;
        "sockets/tcp" "[method]tcp-socket.start-connect" start_connect(this: Tcp, network: Net, address: IpSocketAddress) -> Netted;
        "sockets/tcp" "[method]tcp-socket.finish-connect" finish_connect(this: Tcp) -> Netted<(InputStream, OutputStream)>;
        "sockets/tcp" "[method]tcp-socket.start-listen" start_listen(this: Tcp) -> Netted;
        "sockets/tcp" "[method]tcp-socket.finish-listen" finish_listen(this: Tcp) -> Netted;
        "sockets/tcp" "[method]tcp-socket.accept" accept(this: Tcp) -> Netted<(TcpSocket, InputStream, OutputStream)>;
        "sockets/tcp" "[method]tcp-socket.local-address" local_address(this: Tcp) -> Netted<IpSocketAddress>;
        "sockets/tcp" "[method]tcp-socket.remote-address" remote_address(this: Tcp) -> Netted<IpSocketAddress>;
        "sockets/tcp" "[method]tcp-socket.is-listening" is_listening(this: Tcp) -> bool;
        "sockets/tcp" "[method]tcp-socket.address-family" family(this: Tcp) -> IpAddressFamily;
        "sockets/tcp" "[method]tcp-socket.set-listen-backlog-size" set_backlog(this: Tcp, value: u64) -> Netted;
        "sockets/tcp" "[method]tcp-socket.keep-alive-enabled" keep_alive(this: Tcp) -> Netted<bool>;
        "sockets/tcp" "[method]tcp-socket.set-keep-alive-enabled" set_keep_alive(this: Tcp, value: bool) -> Netted;
        "sockets/tcp" "[method]tcp-socket.keep-alive-idle-time" idle_time(this: Tcp) -> Netted<u64>;
        "sockets/tcp" "[method]tcp-socket.set-keep-alive-idle-time" set_idle_time(this: Tcp, value: u64) -> Netted;
        "sockets/tcp" "[method]tcp-socket.keep-alive-interval" interval(this: Tcp) -> Netted<u64>;
        "sockets/tcp" "[method]tcp-socket.set-keep-alive-interval" set_interval(this: Tcp, value: u64) -> Netted;
        "sockets/tcp" "[method]tcp-socket.keep-alive-count" probes(this: Tcp) -> Netted<u32>;
        "sockets/tcp" "[method]tcp-socket.set-keep-alive-count" set_probes(this: Tcp, value: u32) -> Netted;
        "sockets/tcp" "[method]tcp-socket.hop-limit" hop_limit(this: Tcp) -> Netted<u8>;
        "sockets/tcp" "[method]tcp-socket.set-hop-limit" set_hop_limit(this: Tcp, value: u8) -> Netted;
        "sockets/tcp" "[method]tcp-socket.receive-buffer-size" receive_buffer(this: Tcp) -> Netted<u64>;
        "sockets/tcp" "[method]tcp-socket.set-receive-buffer-size" set_receive_buffer(this: Tcp, value: u64) -> Netted;
        "sockets/tcp" "[method]tcp-socket.send-buffer-size" send_buffer(this: Tcp) -> Netted<u64>;
        "sockets/tcp" "[method]tcp-socket.set-send-buffer-size" set_send_buffer(this: Tcp, value: u64) -> Netted;
        "sockets/tcp" "[method]tcp-socket.subscribe" subscribe(this: Tcp) -> Pollable;
        "sockets/tcp" "[method]tcp-socket.shutdown" shutdown(this: Tcp, how: ShutdownType) -> Netted;
    }
    udp {
        "sockets/udp-create-socket" "create-udp-socket" create(family: IpAddressFamily) -> Netted<UdpSocket>;
        "sockets/udp" "[method]udp-socket.start-bind" start_bind(this: Udp, network: Net, address: IpSocketAddress) -> Netted;
        "sockets/udp" "[method]udp-socket.finish-bind" finish_bind(this: Udp) -> Netted;
        "sockets/udp" "[method]udp-socket.stream" stream(this: Udp, remote: Option<IpSocketAddress>) -> Netted<(IncomingDatagramStream, OutgoingDatagramStream)>;
        "sockets/udp" "[method]udp-socket.local-address" local_address(this: Udp) -> Netted<IpSocketAddress>;
        "sockets/udp" "[method]udp-socket.remote-address" remote_address(this: Udp) -> Netted<IpSocketAddress>;
        "sockets/udp" "[method]udp-socket.address-family" family(this: Udp) -> IpAddressFamily;
        "sockets/udp" "[method]udp-socket.unicast-hop-limit" hop_limit(this: Udp) -> Netted<u8>;
        "sockets/udp" "[method]udp-socket.set-unicast-hop-limit" set_hop_limit(this: Udp, value: u8) -> Netted;
        "sockets/udp" "[method]udp-socket.receive-buffer-size" receive_buffer(this: Udp) -> Netted<u64>;
        "sockets/udp" "[method]udp-socket.set-receive-buffer-size" set_receive_buffer(this: Udp, value: u64) -> Netted;
        "sockets/udp" "[method]udp-socket.send-buffer-size" send_buffer(this: Udp) -> Netted<u64>;
        "sockets/udp" "[method]udp-socket.set-send-buffer-size" set_send_buffer(this: Udp, value: u64) -> Netted;
        "sockets/udp" "[method]udp-socket.subscribe" subscribe(this: Udp) -> Pollable;
        "sockets/udp" "[method]incoming-datagram-stream.receive" receive(this: Borrow<IncomingDatagramStream>, most: u64) -> Netted<Vec<IncomingDatagram>>;
        "sockets/udp" "[method]incoming-datagram-stream.subscribe" subscribe_incoming(this: Borrow<IncomingDatagramStream>) -> Pollable;
        "sockets/udp" "[method]outgoing-datagram-stream.check-send" check_send(this: Borrow<OutgoingDatagramStream>) -> Netted<u64>;
        "sockets/udp" "[method]outgoing-datagram-stream.send" send(this: Borrow<OutgoingDatagramStream>, datagrams: Vec<OutgoingDatagram>) -> Netted<u64>;
        "sockets/udp" "[method]outgoing-datagram-stream.subscribe" subscribe_outgoing(this: Borrow<OutgoingDatagramStream>) -> Pollable;
    }
}
