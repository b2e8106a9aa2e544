// Written for the tests, in the manner of minified glue: no import has a name left.
export default function(m){var H,M,T,X,n=0,
F=t=>{throw Error("Aborted("+t+")")},
G=s=>{try{return M.grow(s),H=new Uint8Array(M.buffer),!0}catch{}},
S=(...a)=>(S=X.n)(...a),P,R,
I={a:s=>G((s>>>=0)-H.length+65535>>>16),b:()=>F(""),c:()=>52,d:function(v){return m.hooks.twice(v)},
e:function(f,v){var p=P();try{T.get(f)(v)}catch(e){if(R(p),e!==e+0)throw e;S(1,0)}},
f:()=>{throw Infinity},g:()=>Date.now(),h:()=>n};
m.advance=()=>{n+=1};
m.instantiateWasm({a:I},i=>{X=i.exports;M=X.i;T=X.j;H=new Uint8Array(M.buffer);P=X.o;R=X["p"];
m._malloc=X.l;m._free=X.m;m._isStarted=X.q;m["_length"]=v=>(m["_length"]=X.r)(v);m._grow=X.s;m._giveUp=X.t;
m._close=X.u;m._ask=function(){return X.v.apply(null,arguments)};m._jump=X.w;m._now=X.x;m._ticket=X.y;X.k()})}
