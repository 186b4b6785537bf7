package lift

import (
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/object/elfimage"
)

// An eBPF tracer looks a function up by its name, and puts probes on its entry. In Go code it also decodes the function
// and probes each return, and some instructions between. It expects one stretch of code with that name, which does all
// the work. A copy cannot offer that, so the functions that the known tracers probe stay as they are.
//
// The names are those in the sources of OpenTelemetry Go Automatic Instrumentation 0.24, and of OpenTelemetry eBPF
// Instrumentation and Grafana Beyla, which share their probes (the packages gotracer, generictracer and gpuevent).

// skipTraced comes after all other reasons, so a function that has this one is understood.
func (p *Program) skipTraced() {
	skip := func(addr uint64) {
		if f := p.FunctionAt(addr); f != nil && f.Skip == Eligible {
			f.Skip = Traced
		}
	}
	if p.Go != nil {
		traced := tracedGoFunctions()
		for i := range p.Go.Funcs {
			if f := &p.Go.Funcs[i]; traced[withoutVendor(p.Go.Name(f))] {
				skip(f.Entry)
			}
		}
	}
	for _, symbols := range [][]elfimage.Symbol{p.Image.DynSymbols, p.Image.Symbols} {
		for i := range symbols {
			if s := &symbols[i]; s.IsFunction() && s.Defined() && isTracedNative(s.Name) {
				skip(s.Value)
			}
		}
	}
}

// isReadByTracers reports whether OpenTelemetry decodes a function to find the runtime's variables in a stripped
// program. It recognizes calls by their old targets, so not even those may change.
func isReadByTracers(name string) bool {
	switch name {
	case "runtime.procresize", "runtime.gcinit", "runtime.(*mcache).refill", "runtime.putfull",
		"runtime.lockVerifyMSize":
		return true
	}
	return false
}

// withoutVendor returns the name that a function of a vendored package has elsewhere.
func withoutVendor(name string) string {
	if _, rest, isVendored := strings.Cut(name, "/vendor/"); isVendored {
		return rest
	}
	return name
}

func isTracedNative(symbol string) bool {
	name, _, _ := strings.Cut(symbol, "@") // a version may follow
	switch name {
	case "SSL_new", "SSL_read", "SSL_read_ex", "SSL_write", "SSL_write_ex", "SSL_write_ex2", "SSL_shutdown",
		"CryptoNative_SslRead", "CryptoNative_SslWrite", "CryptoNative_SslShutdown", // .NET
		"ngx_http_upstream_init", "ngx_event_connect_peer", // nginx
		"uv_fs_access",                        // Node.js
		"rb_ary_shift", "rb_obj_call_init_kw", // Ruby
		"context_run", "context_run.lto_priv.0", "context_new_from_vars", "PyContext_CopyCurrent", // Python
		"_asyncio_Task___init__", "task_step",
		"cudaLaunchKernel", "cudaGraphLaunch", "cudaMalloc", "cudaFree", "cudaMemcpy", "cudaMemcpyAsync":
		return true
	}
	return strings.HasPrefix(name, "_ZN4node13EmitAsyncInitE") ||
		strings.HasPrefix(name, "_ZN4node9AsyncWrap13EmitAsyncInitE") ||
		strings.HasPrefix(name, "_ZN4node9AsyncWrap10AsyncResetE")
}

func tracedGoFunctions() map[string]bool {
	traced := map[string]bool{}
	for _, group := range slices.Concat(tracedInStandardLibrary(), tracedInModules()) {
		for path := range strings.FieldsSeq(group.packages) {
			for name := range strings.FieldsSeq(group.functions) {
				traced[path+"."+name] = true
			}
		}
	}
	return traced
}

// tracedGroup lists functions that each of some packages has, with spaces between them.
type tracedGroup struct{ packages, functions string }

func tracedInStandardLibrary() []tracedGroup {
	const http2 = `(*ClientConn).RoundTrip (*ClientConn).roundTrip (*ClientConn).encodeHeaders
		(*ClientConn).writeHeader (*ClientConn).writeHeaders (*clientStream).encodeAndWriteHeaders
		(*Framer).WriteHeaders (*Framer).WriteContinuation (*Framer).endWrite (*responseWriter).handlerDone
		(*responseWriterState).writeHeader (*serverConn).runHandler (*serverConn).processHeaders`
	return []tracedGroup{
		{"runtime", `newproc1 goexit1 casgstatus mstart1 mexit chansend1 chanrecv1 chanrecv2
			gcMarkDone gcPaceScavenger (*scavengeIndex).nextGen`},
		{"context", "WithValue"},
		{"crypto/tls", "(*Conn).Read (*Conn).Write"},
		{"database/sql", "(*DB).queryDC (*DB).execDC"},
		{"net", "(*netFD).Read (*netFD).Write (*netFD).Close"},
		{"net/http", `serverHandler.ServeHTTP (*conn).serve (*conn).readRequest (*body).Read Header.writeSubset
			(*response).WriteHeader (*response).finishRequest (*ServeMux).findHandler (*serveMux121).findHandler
			(*Transport).roundTrip (*persistConn).roundTrip persistConnWriter.Write`},
		{"net/http", strings.ReplaceAll(http2, "(*", "(*http2")}, // up to Go 1.26
		{"net/http/internal/http2 golang.org/x/net/http2", http2},
		{"net/rpc/jsonrpc", "(*serverCodec).ReadRequestHeader"},
		{"net/textproto", "readMIMEHeader (*Reader).ReadMIMEHeader (*Reader).readContinuedLineSlice"},
	}
}

func tracedInModules() []tracedGroup {
	return []tracedGroup{
		{"github.com/gin-gonic/gin", "(*node).getValue"},
		{"github.com/gorilla/mux", "routeRegexpGroup.setMatch"},
		{"github.com/IBM/sarama github.com/Shopify/sarama",
			"(*Broker).write (*Broker).sendInternal (*responsePromise).handle"},
		{"github.com/jackc/pgx/v5", "(*Conn).Query (*Conn).Exec"},
		{"github.com/lib/pq", "network"},
		{"github.com/redis/go-redis/v9",
			"(*baseClient)._process (*baseClient).pipelineProcessCmds (*baseClient).txPipelineProcessCmds"},
		{"github.com/redis/go-redis/v9/internal/pool", "(*Conn).WithWriter"},
		{"github.com/segmentio/kafka-go", `(*Writer).WriteMessages (*Writer).produce (*Client).roundTrip
			(*Reader).FetchMessage (*reader).read (*reader).sendMessage`},
		{"github.com/segmentio/kafka-go/protocol", "RoundTrip"},
		{"go.mongodb.org/mongo-driver/mongo go.mongodb.org/mongo-driver/v2/mongo",
			`(*Collection).insert (*Collection).delete (*Collection).updateOrReplace (*Collection).drop
			(*Collection).find (*Collection).Find (*Collection).findAndModify (*Collection).Aggregate
			(*Collection).CountDocuments (*Collection).EstimatedDocumentCount (*Collection).Distinct`},
		{"go.mongodb.org/mongo-driver/x/mongo/driver go.mongodb.org/mongo-driver/v2/x/mongo/driver",
			"Operation.Execute"},
		{"go.opentelemetry.io/auto/sdk", `(*tracer).Start (*tracer).start (*span).End (*span).ended
			(*span).SetStatus (*span).SetAttributes (*span).SetName (*span).RecordError`},
		{"go.opentelemetry.io/otel/internal/global", `(*tracer).Start (*tracer).newSpan (*nonRecordingSpan).End
			(*nonRecordingSpan).SetStatus (*nonRecordingSpan).SetAttributes (*nonRecordingSpan).SetName
			(*nonRecordingSpan).RecordError`},
		{"go.opentelemetry.io/otel/trace", "(*autoTracer).start (*autoSpan).ended noopSpan.tracerProvider"},
		{"golang.org/x/net/http2/hpack", "(*Encoder).WriteField"},
		{"google.golang.org/grpc", `(*Server).handleStream (*ClientConn).Invoke (*ClientConn).NewStream
			(*ClientConn).Close (*clientStream).RecvMsg (*clientStream).CloseSend`},
		{"google.golang.org/grpc/internal/transport", `(*http2Client).NewStream (*http2Server).operateHeaders
			(*http2Server).WriteStatus (*http2Server).writeStatus (*serverHandlerTransport).HandleStreams
			(*controlBuffer).executeAndPut (*loopyWriter).originateStream (*loopyWriter).headerHandler
			(*loopyWriter).clientHeaderHandler`},
	}
}
