"""Serve the newest export over gRPC and REST, as TF Serving would."""

from tf_dialog.cli import flags


def add_flags(parser: flags.Parser) -> None:
    flags.add_export_dir(parser)
    parser.add_argument("--port", type=int, default=8500, help="For gRPC; 0 picks one (8500).")
    parser.add_argument("--rest_port", type=int, metavar="PORT", help="For REST (none).")
    text = "The address to listen on (127.0.0.1). There is no TLS and no authentication."
    parser.add_argument("--host", default="127.0.0.1", help=text)
    text = "The name that requests must give (dialog)."
    parser.add_argument("--model_name", default="dialog", metavar="NAME", help=text)
    text = "How many requests may run or wait before more are refused (64)."
    parser.add_argument("--max_pending", type=flags.positive, default=64, metavar="N", help=text)


def run(options: flags.Options) -> None:
    from tf_dialog.serving.server import serve

    names = ("port", "rest_port", "host", "model_name", "max_pending")
    serve(options.export_dir, **{name: getattr(options, name) for name in names})
